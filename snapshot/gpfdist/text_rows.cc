#include "snapshot/gpfdist/text_rows.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <map>

#include "common/model/cells.h"
#include "common/model/error.h"
#include "target/postgres/types.h"

namespace binlogsync::gpfdist {
namespace {

// Each connection holds one, and it is the unit in which segments share the rows.
constexpr std::size_t kBlockBytes = std::size_t{64} << 10;

std::int64_t SignedNumber(std::string_view bytes) {
  const std::size_t unused_bits = 64 - 8 * bytes.size();
  return static_cast<std::int64_t>(Cursor(bytes).BigEndian(bytes.size()) << unused_bits) >> unused_bits;
}

template <class Number>
std::string_view Digits(Number number, std::string& scratch) {
  constexpr std::size_t kRoom = 32;
  if (scratch.size() < kRoom) scratch.resize(kRoom);
  return {scratch.data(), std::to_chars(scratch.data(), scratch.data() + kRoom, number).ptr};
}

std::string_view PrintAsItIs(std::string_view bytes, std::string& /*scratch*/) { return bytes; }

std::string_view PrintJsonb(std::string_view bytes, std::string& /*scratch*/) { return bytes.substr(1); }

std::string_view PrintInteger(std::string_view bytes, std::string& scratch) {
  return Digits(SignedNumber(bytes), scratch);
}

// Greenplum 6 reads a real by way of a double, which the shortest digits of a float do not always survive.
std::string_view PrintReal(std::string_view bytes, std::string& scratch) {
  const auto real = std::bit_cast<float>(static_cast<std::int32_t>(SignedNumber(bytes)));
  const std::string_view shortest = Digits(real, scratch);
  double reread = 0;
  std::from_chars(shortest.begin(), shortest.end(), reread);
  return static_cast<float>(reread) == real ? shortest : Digits(static_cast<double>(real), scratch);
}

std::string_view PrintDouble(std::string_view bytes, std::string& scratch) {
  return Digits(std::bit_cast<double>(SignedNumber(bytes)), scratch);
}

std::string_view PrintBytea(std::string_view bytes, std::string& scratch) {
  scratch = "\\x";
  for (const unsigned char byte : bytes) {
    scratch += "0123456789abcdef"[byte >> 4];
    scratch += "0123456789abcdef"[byte & 15];
  }
  return scratch;
}

std::string_view PrintUuid(std::string_view bytes, std::string& scratch) {
  return PrintBytea(bytes, scratch).substr(2);
}

// From "[1,2]".
std::string_view PrintArray(std::string_view bytes, std::string& scratch) {
  return scratch.assign("{").append(bytes.substr(1, bytes.size() - 2)).append("}");
}

void AppendPadded(std::int64_t number, std::size_t digits, char after, std::string& out) {
  out.append(digits, '0');
  for (auto digit = out.rbegin(); number != 0; number /= 10) *digit++ = static_cast<char>('0' + number % 10);
  out += after;
}

// Days since 2000 in four bytes, microseconds in eight.
std::string_view PrintMoment(std::string_view bytes, std::string& scratch) {
  using namespace std::chrono;  // NOLINT(google-build-using-namespace)
  const std::int64_t number = SignedNumber(bytes);
  const bool is_date = bytes.size() == 4;
  if (number == (is_date ? INT32_MIN : INT64_MIN)) return "-infinity";
  constexpr sys_days kEpoch = 2000y / 1 / 1;
  const auto moment = kEpoch + microseconds(is_date ? number * 86'400'000'000 : number);
  const year_month_day date(floor<days>(moment));
  scratch.clear();
  AppendPadded(static_cast<int>(date.year()), 4, '-', scratch);
  AppendPadded(static_cast<unsigned>(date.month()), 2, '-', scratch);
  AppendPadded(static_cast<unsigned>(date.day()), 2, ' ', scratch);
  if (!is_date) {
    const hh_mm_ss clock(moment - floor<days>(moment));
    AppendPadded(clock.hours().count(), 2, ':', scratch);
    AppendPadded(clock.minutes().count(), 2, ':', scratch);
    AppendPadded(clock.seconds().count(), 2, '.', scratch);
    if (clock.subseconds() != 0us) AppendPadded(clock.subseconds().count(), 6, ' ', scratch);
  }
  scratch.pop_back();
  return scratch;
}

std::string_view PrintZonedMoment(std::string_view bytes, std::string& scratch) {
  const std::string_view moment = PrintMoment(bytes, scratch);
  return moment.starts_with('-') ? moment : scratch.append("+00");
}

// Without a modifier, and as format_type() spells it.
std::string BaseType(std::string type) {
  static const std::map<std::string, std::string> kAliases{{"varchar", "character varying"},
                                                           {"char", "character"},
                                                           {"bool", "boolean"},
                                                           {"int", "integer"},
                                                           {"int2", "smallint"},
                                                           {"int4", "integer"},
                                                           {"int8", "bigint"},
                                                           {"decimal", "numeric"},
                                                           {"timestamp", "timestamp without time zone"},
                                                           {"timestamptz", "timestamp with time zone"}};
  if (const std::size_t open = type.find('('); open != std::string::npos) type.erase(open, type.find(')') + 1 - open);
  type = LowerName(type.substr(0, type.find_last_not_of(' ') + 1));
  const auto alias = kAliases.find(type);
  return alias == kAliases.end() ? type : alias->second;
}

}  // namespace

TextRows::TextRows(const Layout& layout, std::span<const std::string> types, RowFormat format)
    : format_(std::move(format)) {
  static const std::map<std::string, Printer> kPrinters{{"smallint", PrintInteger},
                                                        {"integer", PrintInteger},
                                                        {"bigint", PrintInteger},
                                                        {"boolean", PrintInteger},
                                                        {"real", PrintReal},
                                                        {"double precision", PrintDouble},
                                                        {"date", PrintMoment},
                                                        {"timestamp without time zone", PrintMoment},
                                                        {"timestamp with time zone", PrintZonedMoment},
                                                        {"jsonb", PrintJsonb},
                                                        {"bytea", PrintBytea},
                                                        {"uuid", PrintUuid}};
  std::vector<postgres::Wire> wires;
  for (const LayoutColumn& column : layout.columns) {
    postgres::Wire wire = postgres::WireFor(column, BaseType(types[wires.size()]));
    if (wire.type == "numeric" && column.source.type == ColumnType::kBit) wire = postgres::WireFor(column, "bigint");
    // The other types read the text that the source prints.
    const auto found = kPrinters.find(wire.type);
    printers_.push_back(found != kPrinters.end() ? found->second : wire.type == "real[]" ? PrintArray : PrintAsItIs);
    wires.push_back(found != kPrinters.end() ? wire : postgres::WireFor(column, "text"));
    places_.push_back(fmt::format("{}, column {}", layout.source.ToString(), column.source.name));
  }
  encoder_ = postgres::MakeRowEncoder(layout, wires);
  // A backslash counts whatever the escape is, since a line of \. ends a segment's input without a word.
  for (const char special : {'\n', '\r', '\\', format_.delimiter, format_.escape}) {
    is_special_[static_cast<unsigned char>(special)] = true;
  }
  if (format_.is_csv) is_special_[static_cast<unsigned char>(format_.quote)] = true;
}

void TextRows::Push(std::span<const std::string_view> rows, Feed& feed) {
  while (!rows.empty()) {
    std::string block;
    block.reserve(kBlockBytes + kBlockBytes / 8);
    for (; !rows.empty() && block.size() < kBlockBytes; rows = rows.subspan(1)) Append(rows.front(), block);
    feed.Push(std::move(block));
  }
}

void TextRows::Append(std::string_view row, std::string& out) {
  for (std::size_t place = 0; place < printers_.size(); ++place) {
    if (place > 0) out += format_.delimiter;
    const std::string_view cell = TakeCell(row);
    const std::size_t start = out.size();
    if (cell == kNullCell) {
      out += format_.null;
    } else if (!AppendField(printers_[place](CellBytes(cell), scratch_), out)) {
      throw Error(ErrorCode::kTargetRefused, places_[place] + ": a value cannot be written without escapes",
                  "leave ESCAPE 'OFF' out of the external table");
    } else if (format_.charset != nullptr && !Recode(start, out)) {
      throw Error(ErrorCode::kTargetRefused,
                  fmt::format("{}: a value has a character that {} lacks", places_[place], format_.charset->name()),
                  "give the external table ENCODING 'UTF8', and end its location with ?encoding=UTF8");
    }
  }
  out += format_.line_end;
}

bool TextRows::AppendField(std::string_view field, std::string& out) const {
  bool has_special = false;
  for (const unsigned char byte : field) has_special |= is_special_[byte];
  if (!has_special && field != format_.null) {
    out += field;
  } else if (format_.is_csv) {
    AppendQuoted(field, out);
  } else if (format_.escape == 0) {
    return AppendUnescaped(field, out);
  } else if (field.empty()) {
    throw Error(ErrorCode::kTargetRefused, "an empty text cannot be told from NULL", "choose another NULL string");
  } else {
    AppendEscaped(field, out);
  }
  return true;
}

void TextRows::AppendQuoted(std::string_view field, std::string& out) const {
  out += format_.quote;
  for (const char character : field) {
    if (character == format_.quote || character == format_.escape) out += format_.escape;
    out += character;
  }
  out += format_.quote;
}

void TextRows::AppendEscaped(std::string_view field, std::string& out) const {
  const bool looks_null = field == format_.null;
  for (const char character : field) {
    const auto byte = static_cast<unsigned char>(character);
    if (!is_special_[byte] && !looks_null) {
      out += character;
    } else if (character == format_.escape) {
      out.append(2, character);
    } else {
      // In octal, which serves any delimiter.
      out += format_.escape;
      for (const int shift : {6, 3, 0}) out += static_cast<char>('0' + ((byte >> shift) & 7));
    }
  }
}

bool TextRows::AppendUnescaped(std::string_view field, std::string& out) const {
  out += field;
  return field != format_.null &&
         field.find_first_of(std::string{'\n', '\r', format_.delimiter}) == std::string::npos &&
         field.find("\\.") == std::string::npos && !field.ends_with('\\');
}

// Escapes come first: Greenplum converts a line before it splits it, so a second byte that looks special is not.
bool TextRows::Recode(std::size_t from, std::string& out) {
  if (text::IsAsciiWithoutNul({out.data() + from, out.size() - from})) return true;
  scratch_.assign(out, from);
  out.resize(from);
  return !format_.charset->AppendFromUtf8(scratch_, out);
}

}  // namespace binlogsync::gpfdist
