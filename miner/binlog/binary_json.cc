#include "miner/binlog/binary_json.h"

#include <fmt/core.h>

#include <boost/beast/core/detail/base64.hpp>
#include <boost/json/serializer.hpp>
#include <charconv>
#include <cmath>

#include "common/model/json_patch.h"
#include "miner/binlog/decimal.h"
#include "miner/binlog/field_type.h"
#include "miner/binlog/temporal.h"

namespace binlogsync::binlog {
namespace {

enum class JsonType : std::uint8_t {
  kSmallObject = 0,
  kLargeObject = 1,
  kSmallArray = 2,
  kLargeArray = 3,
  kLiteral = 4,
  kInt16 = 5,
  kUint16 = 6,
  kInt32 = 7,
  kUint32 = 8,
  kInt64 = 9,
  kUint64 = 10,
  kDouble = 11,
  kString = 12,
  kOpaque = 15,
};

// The server stops at 100.
constexpr int kDeepestJson = 200;

class JsonPrinter {
 public:
  JsonPrinter(std::string& out, std::uint32_t server_version, std::size_t document_bytes)
      : out_(out), server_version_(server_version), unspent_(document_bytes) {}

  void Print(JsonType type, std::string_view data, int depth) {
    Cursor in(data);
    using enum JsonType;
    switch (type) {
      case kSmallObject: return PrintContainer(data, 2, /*is_object=*/true, depth);
      case kLargeObject: return PrintContainer(data, 4, /*is_object=*/true, depth);
      case kSmallArray: return PrintContainer(data, 2, /*is_object=*/false, depth);
      case kLargeArray: return PrintContainer(data, 4, /*is_object=*/false, depth);
      case kLiteral: return PrintLiteral(in.Byte());
      case kInt16: return PrintInteger(static_cast<std::int16_t>(in.LittleEndian(2)));
      case kUint16: return PrintInteger(in.LittleEndian(2));
      case kInt32: return PrintInteger(static_cast<std::int32_t>(in.LittleEndian(4)));
      case kUint32: return PrintInteger(in.LittleEndian(4));
      case kInt64: return PrintInteger(static_cast<std::int64_t>(in.LittleEndian(8)));
      case kUint64: return PrintInteger(in.LittleEndian(8));
      case kDouble: return PrintDouble(std::bit_cast<double>(in.LittleEndian(8)));
      case kString: return PrintString(Spend(in.Sized()));
      case kOpaque: {
        const auto field_type = static_cast<FieldType>(in.Byte());
        return PrintOpaque(field_type, Spend(in.Sized()));
      }
    }
    ThrowCorrupt("a JSON value is of no known type");
  }

 private:
  // No two parts of a document share bytes. If they could, a few hundred bytes would print as terabytes.
  std::string_view Spend(std::string_view bytes) {
    if (bytes.size() > unspent_) ThrowCorrupt("parts of a JSON document overlap");
    unspent_ -= bytes.size();
    return bytes;
  }

  // Count and size, a table of keys, a table of values, then the keys and values that those point to.
  void PrintContainer(std::string_view data, std::size_t width, bool is_object, int depth) {
    if (depth > kDeepestJson) ThrowCorrupt("a JSON document is nested too deeply");
    Cursor in(data);
    const std::size_t count = in.LittleEndian(width);
    const std::string_view whole = Cursor(data).Take(in.LittleEndian(width));
    Cursor keys(in.Take(is_object ? count * (width + 2) : 0));
    Cursor values(in.Take(count * (width + 1)));
    const std::size_t tables_size = Spend(data.substr(0, data.size() - in.rest().size())).size();
    const auto from = [&](std::size_t offset) {
      if (offset < tables_size || offset > whole.size()) ThrowCorrupt("a JSON document points outside itself");
      return whole.substr(offset);
    };

    out_ += is_object ? '{' : '[';
    for (std::size_t place = 0; place < count; ++place) {
      if (place > 0) out_ += ", ";
      if (is_object) {
        Cursor key(from(keys.LittleEndian(width)));
        PrintString(Spend(key.Take(keys.LittleEndian(2))));
        out_ += ": ";
      }
      const auto type = static_cast<JsonType>(values.Byte());
      const bool is_inline = type >= JsonType::kLiteral && type <= (width == 2 ? JsonType::kUint16 : JsonType::kUint32);
      Print(type, is_inline ? values.Take(width) : from(values.LittleEndian(width)), depth + 1);
    }
    out_ += is_object ? '}' : ']';
  }

  void PrintLiteral(std::uint8_t literal) {
    if (literal > 2) ThrowCorrupt("a JSON literal is of no known kind");
    out_ += literal == 0 ? "null" : literal == 1 ? "true" : "false";
  }

  template <class Integer>
  void PrintInteger(Integer number) {
    std::array<char, 24> text{};
    out_.append(text.data(), std::to_chars(text.begin(), text.end(), number).ptr);
  }

  // The shortest digits that read back, with an exponent only far from 1.
  void PrintDouble(double number) {
    constexpr int kMostPlainPlaces = 15;
    if (!std::isfinite(number)) ThrowCorrupt("a JSON number is not finite");
    std::array<char, 64> buffer{};
    const auto format = [&](std::chars_format style) {
      return std::string_view(buffer.data(), std::to_chars(buffer.begin(), buffer.end(), number, style).ptr);
    };
    const std::string_view scientific = format(std::chars_format::scientific);
    const std::string_view digits = scientific.substr(0, scientific.find('e'));
    int exponent = 0;
    std::from_chars(digits.end() + (digits.end()[1] == '+' ? 2 : 1), scientific.end(), exponent);
    const auto decimals = static_cast<int>(digits.size() - 1 - std::min(digits.find('.'), digits.size() - 1));
    const bool has_fraction = decimals > exponent;
    if (exponent < -kMostPlainPlaces || (exponent >= kMostPlainPlaces && !has_fraction)) {
      out_.append(digits) += 'e';
      return PrintInteger(exponent);
    }
    out_ += format(std::chars_format::fixed);
    if (!has_fraction && server_version_ >= 80000) out_ += ".0";
  }

  void PrintString(std::string_view text) {
    std::array<char, 1024> buffer;  // NOLINT(cppcoreguidelines-pro-type-member-init): written before it is read.
    for (escaper_.reset(text); !escaper_.done();) out_ += escaper_.read(buffer.data(), buffer.size());
  }

  // An SQL value that JSON has no type for.
  void PrintOpaque(FieldType type, std::string_view data) {
    Cursor in(data);
    switch (type) {
      case FieldType::kDecimal: {
        const unsigned precision = in.Byte();
        const unsigned scale = in.Byte();
        DecimalBuffer buffer;
        out_ += ReadDecimal(in, precision, scale, buffer);
        return;
      }
      case FieldType::kDate:
      case FieldType::kOldDateTime:
      case FieldType::kOldTimestamp:
      case FieldType::kOldTime: return PrintTemporal(type, in.LittleEndian(8));
      case FieldType::kOldVarString:
        if (server_version_ >= 80000) return PrintString(data);
        [[fallthrough]];
      default: return PrintBase64(type, data);
    }
  }

  void PrintTemporal(FieldType type, std::uint64_t packed) {
    const bool negative = static_cast<std::int64_t>(packed) < 0;
    if (negative) packed = -packed;
    const DateTime at = UnpackDateTime(packed >> 24, packed & 0xFFFFFF);
    const auto out = std::back_inserter(out_);
    out_ += negative ? "\"-" : "\"";
    if (type == FieldType::kOldTime) {
      fmt::format_to(out, "{:02}", packed >> 36);
    } else {
      fmt::format_to(out, "{:04}-{:02}-{:02}", at.year, at.month, at.day);
      if (type != FieldType::kDate) fmt::format_to(out, " {:02}", at.hour);
    }
    if (type != FieldType::kDate) fmt::format_to(out, ":{:02}:{:02}.{:06}", at.minute, at.second, at.microsecond);
    out_ += '"';
  }

  void PrintBase64(FieldType type, std::string_view data) {
    constexpr std::size_t kLineBytes = 57;
    fmt::format_to(std::back_inserter(out_), "\"base64:type{}:", static_cast<int>(type));
    for (std::size_t at = 0; at < data.size(); at += kLineBytes) {
      const std::string_view line = data.substr(at, kLineBytes);
      std::array<char, kLineBytes / 3 * 4> text{};
      if (at > 0) out_ += "\\n";
      out_.append(text.data(), boost::beast::detail::base64::encode(text.data(), line.data(), line.size()));
    }
    out_ += '"';
  }

  std::string& out_;
  std::uint32_t server_version_;
  std::size_t unspent_;
  // One for the thread, because it allocates when a string first outgrows the buffer.
  static thread_local inline boost::json::serializer escaper_;
};

}  // namespace

void AppendJsonText(std::string& out, std::string_view binary, std::uint32_t server_version) {
  // What a NOT NULL column gets for lack of a default.
  if (binary.empty()) {
    out += "null";
    return;
  }
  JsonPrinter(out, server_version, binary.size()).Print(static_cast<JsonType>(binary[0]), binary.substr(1), 0);
}

void AppendJsonPatch(std::string& out, std::string_view edits, std::uint32_t server_version, std::string& scratch) {
  for (Cursor in(edits); !in.empty();) {
    const auto edit = static_cast<JsonEdit>(in.Byte());
    if (edit > JsonEdit::kRemove) ThrowCorrupt("a partial JSON update is of no known kind");
    const std::string_view path = in.Take(ReadPacked(in));
    scratch.clear();
    if (edit != JsonEdit::kRemove) AppendJsonText(scratch, in.Take(ReadPacked(in)), server_version);
    AppendJsonEdit(out, edit, path, scratch);
  }
}

}  // namespace binlogsync::binlog
