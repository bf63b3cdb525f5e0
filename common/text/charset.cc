#include "common/text/charset.h"

#include <fmt/core.h>
#include <unicode/utf16.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <deque>

#include "common/model/bytes.h"
#include "common/model/error.h"
#include "common/text/charset_list.h"
#include "common/text/code_table.h"

namespace binlogsync::text {
namespace {

const CharsetFacts* FindFacts(std::string_view name) {
  const auto all = AllCharsets();
  const auto found = std::ranges::find(all, CanonicalName(name), &CharsetFacts::name);
  return found == all.end() ? nullptr : &*found;
}

inline Decoded DecodeUtf8(std::string_view bytes) {
  Decoded decoded{0, 0};
  const auto size = static_cast<std::uint32_t>(std::min<std::size_t>(bytes.size(), U8_MAX_LENGTH));
  U8_NEXT(bytes.data(), decoded.size, size, decoded.code_point);
  // The servers store a surrogate as one character, so one replacement keeps the text within its column's length.
  if (decoded.code_point < 0 && size >= 3 && bytes[0] == '\xED' && U8_IS_TRAIL(bytes[1]) && U8_IS_TRAIL(bytes[2])) {
    decoded.size = 3;
  }
  return decoded;
}

// The servers let surrogates into ucs2 and utf32, but UTF-8 has no place for them.
Decoded DecodeWide(Form form, std::string_view bytes) {
  const std::uint32_t width = form == Form::kUtf32 ? 4 : 2;
  if (bytes.size() < width) return {-1, static_cast<std::uint32_t>(bytes.size())};
  Cursor in(bytes);
  const auto next = [&] { return form == Form::kUtf16Le ? in.LittleEndian(width) : in.BigEndian(width); };
  const std::uint64_t unit = next();
  if (unit > 0x10FFFF) return {-1, width};
  if (!U_IS_SURROGATE(unit)) return {static_cast<std::int32_t>(unit), width};
  if ((form == Form::kUtf16 || form == Form::kUtf16Le) && U16_IS_LEAD(unit) && bytes.size() >= 4) {
    if (const std::uint64_t trail = next(); U16_IS_TRAIL(trail)) return {U16_GET_SUPPLEMENTARY(unit, trail), 4};
  }
  return {-1, width};
}

bool AppendValidUtf8(std::string_view bytes, std::string& out) {
  bool replaced = false;
  for (std::size_t at = 0; at < bytes.size();) {
    if (static_cast<std::uint8_t>(bytes[at]) < 0x80) {
      ++at;
      while (at + 8 <= bytes.size() && IsAsciiWithoutNul({bytes.data() + at, 8})) at += 8;
      continue;
    }
    const Decoded decoded = DecodeUtf8({bytes.data() + at, bytes.size() - at});
    if (decoded.code_point >= 0) {
      at += decoded.size;
      continue;
    }
    out.append(bytes.substr(0, at)).append(kReplacementCharacter);
    bytes.remove_prefix(at + decoded.size);
    at = 0;
    replaced = true;
  }
  out.append(bytes);
  return replaced;
}

template <class Decode>
bool AppendDecoded(std::string_view bytes, std::string& out, const Decode& decode) {
  bool replaced = false;
  std::array<char, 1024> piece;  // NOLINT(cppcoreguidelines-pro-type-member-init): written before it is read.
  while (!bytes.empty()) {
    std::size_t size = 0;
    while (!bytes.empty() && size + U8_MAX_LENGTH <= piece.size()) {
      const Decoded decoded = decode(bytes);
      bytes.remove_prefix(decoded.size);
      replaced |= decoded.code_point < 0;
      U8_APPEND_UNSAFE(piece, size, decoded.code_point < 0 ? 0xFFFD : decoded.code_point);
    }
    out.append(piece.data(), size);
  }
  return replaced;
}

bool IsUtf8Form(Form form) { return form <= Form::kUtf8Mb3; }
bool IsWideForm(Form form) { return form >= Form::kUcs2 && form <= Form::kUtf32; }

}  // namespace

bool IsCharset(std::string_view name) { return FindFacts(name) != nullptr; }

std::string DefaultCollation(std::string_view charset, bool is_mariadb, std::uint32_t server_version) {
  const CharsetFacts* facts = FindFacts(charset);
  if (facts == nullptr) return "";
  if (facts->form == Form::kBinary) return "binary";
  if (facts->form == Form::kUtf8 && !is_mariadb && server_version >= 80000) return "utf8mb4_0900_ai_ci";
  return fmt::format("{}_{}", facts->name, facts->default_collation);
}

const Charset& Charset::Named(std::string_view name) {
  static const std::deque<Charset> charsets(AllCharsets().begin(), AllCharsets().end());
  const CharsetFacts* facts = FindFacts(name);
  if (facts == nullptr) {
    throw Error(ErrorCode::kSourceUnsuitable, fmt::format("character set '{}' is not known", name),
                "use a character set that SHOW CHARACTER SET lists on MySQL or MariaDB");
  }
  return charsets[facts - AllCharsets().data()];
}

Charset::Charset(const CharsetFacts& facts)
    : facts_(facts), extends_ascii_(!IsWideForm(facts.form) && facts.name != "swe7") {}

Charset::~Charset() = default;

std::string_view Charset::name() const { return facts_.name; }

std::uint32_t Charset::most_bytes_per_character() const {
  switch (facts_.form) {
    case Form::kBinary:
    case Form::kSingleByte: return 1;
    case Form::kUtf8Mb3:
    case Form::kEucJp: return 3;
    case Form::kUtf8:
    case Form::kUtf16:
    case Form::kUtf16Le:
    case Form::kUtf32:
    case Form::kGb18030: return 4;
    default: return 2;
  }
}

std::string_view Charset::space() const {
  switch (facts_.form) {
    case Form::kUcs2:
    case Form::kUtf16: return {"\0 ", 2};
    case Form::kUtf16Le: return {" \0", 2};
    case Form::kUtf32: return {"\0\0\0 ", 4};
    default: return " ";
  }
}

const CodeTable& Charset::table() const {
  std::call_once(table_built_, [this] { table_ = std::make_unique<CodeTable>(facts_); });
  return *table_;
}

std::size_t Charset::FirstCharacterSize(std::string_view bytes) const {
  if (facts_.form == Form::kBinary) return 1;
  if (IsUtf8Form(facts_.form)) return DecodeUtf8(bytes).size;
  return IsWideForm(facts_.form) ? DecodeWide(facts_.form, bytes).size : table().DecodeLong(bytes).size;
}

bool Charset::AppendUtf8(std::string_view bytes, std::string& out) const {
  const Form form = facts_.form;
  if (IsUtf8Form(form)) return AppendValidUtf8(bytes, out);
  if (IsWideForm(form)) return AppendDecoded(bytes, out, [form](auto rest) { return DecodeWide(form, rest); });
  if (extends_ascii_ && IsAsciiWithoutNul(bytes)) {
    out.append(bytes);
    return false;
  }
  const CodeTable& codes = table();
  if (most_bytes_per_character() > 2) {
    return AppendDecoded(bytes, out, [&codes](auto rest) { return codes.DecodeLong(rest); });
  }
  return AppendDecoded(bytes, out, [&codes](auto rest) { return codes.Decode(rest); });
}

bool Charset::AppendFromUtf8(std::string_view utf8, std::string& out) const {
  if (facts_.form == Form::kBinary) {
    out.append(utf8);
    return false;
  }
  bool replaced = false;
  while (!utf8.empty()) {
    const Decoded decoded = DecodeUtf8(utf8);
    utf8.remove_prefix(decoded.size);
    if (decoded.code_point < 0 || !AppendCharacter(decoded.code_point, out)) {
      AppendCharacter('?', out);
      replaced = true;
    }
  }
  return replaced;
}

bool Charset::AppendCharacter(std::int32_t code_point, std::string& out) const {
  const Form form = facts_.form;
  if (code_point > 0xFFFF && (form == Form::kUtf8Mb3 || form == Form::kUcs2)) return false;
  std::size_t size = 0;
  if (IsUtf8Form(form)) {
    std::array<char, U8_MAX_LENGTH> bytes{};
    U8_APPEND_UNSAFE(bytes, size, code_point);
    out.append(bytes.data(), size);
  } else if (form == Form::kUtf32) {
    AppendBigEndian(out, code_point, 4);
  } else if (IsWideForm(form)) {
    std::array<std::uint16_t, U16_MAX_LENGTH> units{};
    U16_APPEND_UNSAFE(units, size, code_point);
    for (const std::uint16_t unit : std::span(units).first(size)) {
      AppendBigEndian(out, form == Form::kUtf16Le ? __builtin_bswap16(unit) : unit, 2);
    }
  } else {
    return table().Encode(code_point, out);
  }
  return true;
}

std::uint32_t MostBytesPerCharacter(std::string_view charset) {
  return Charset::Named(charset).most_bytes_per_character();
}

Converted ToUtf8(std::string_view charset, std::string_view bytes) {
  Converted converted;
  converted.replaced = Charset::Named(charset).AppendUtf8(bytes, converted.text);
  return converted;
}

Converted FromUtf8(std::string_view charset, std::string_view utf8) {
  Converted converted;
  converted.replaced = Charset::Named(charset).AppendFromUtf8(utf8, converted.text);
  return converted;
}

}  // namespace binlogsync::text
