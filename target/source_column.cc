#include "target/source_column.h"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <iterator>

#include "common/model/error.h"

namespace binlogsync {
namespace {

using enum ColumnType;

constexpr std::uint32_t KindBit(ValueKind kind) { return 1U << static_cast<unsigned>(kind); }

std::uint32_t KindsOf(ColumnType type) {
  constexpr std::uint32_t kStrings = KindBit(ValueKind::kBytes) | KindBit(ValueKind::kText);
  switch (type) {
    case kInteger:
    case kBit:
    case kYear: return KindBit(ValueKind::kInteger);
    case kDecimal: return KindBit(ValueKind::kDecimal);
    case kFloat:
    case kDouble: return KindBit(ValueKind::kReal);
    case kDate:
    case kDateTime:
    case kTimestamp: return KindBit(ValueKind::kDateTime);
    case kTime: return KindBit(ValueKind::kTime);
    case kEnum:
    case kSet: return kStrings | KindBit(ValueKind::kInteger);
    default: return kStrings;
  }
}

bool IsAnyOf(ColumnType type, std::initializer_list<ColumnType> types) {
  return std::ranges::find(types, type) != types.end();
}

// The fewest digits that give the number back, laid out as the source does: 0.00001, 1e15, 1.5e-16.
template <class Real>
void AppendReal(Real number, std::string& out) {
  std::array<char, 48> digits{};
  const Real magnitude = std::abs(number);
  const bool fixed = magnitude == 0 || (magnitude >= static_cast<Real>(1e-15) && magnitude < static_cast<Real>(1e15));
  char* end = std::to_chars(digits.begin(), digits.end(), number,
                            fixed ? std::chars_format::fixed : std::chars_format::scientific)
                  .ptr;
  out.append(digits.begin(), std::remove(digits.begin(), end, '+'));
}

void AppendClock(std::int64_t hour, int minute, int second, int microsecond, std::uint32_t scale, std::string& out) {
  fmt::format_to(std::back_inserter(out), "{:02}:{:02}:{:02}.{:06}", hour, minute, second, microsecond);
  out.resize(out.size() - (scale == 0 ? 7 : 6 - std::min(scale, 6U)));
}

void AppendMoment(const DateTime& at, const Column& column, std::string& out) {
  fmt::format_to(std::back_inserter(out), "{:04}-{:02}-{:02}", at.year, at.month, at.day);
  if (column.type == kDate) return;
  out.push_back(' ');
  AppendClock(at.hour, at.minute, at.second, at.microsecond, column.scale, out);
}

void AppendDuration(std::int64_t microseconds, std::uint32_t scale, std::string& out) {
  if (microseconds < 0) out.push_back('-');
  const std::int64_t seconds = std::abs(microseconds / 1'000'000);
  AppendClock(seconds / 3600, static_cast<int>(seconds / 60 % 60), static_cast<int>(seconds % 60),
              static_cast<int>(std::abs(microseconds % 1'000'000)), scale, out);
}

void AppendHexDigits(std::string_view bytes, std::string& out) {
  for (const char byte : bytes) fmt::format_to(std::back_inserter(out), "{:02x}", static_cast<std::uint8_t>(byte));
}

void AppendUuid(std::string_view bytes, std::string& out) {
  Cursor in(bytes);
  for (const std::size_t size : {4, 2, 2, 2, 6}) {
    AppendHexDigits(in.Take(size), out);
    if (!in.empty()) out.push_back('-');
  }
}

void AppendAddress(std::string_view bytes, std::string& out) {
  std::array<char, INET6_ADDRSTRLEN> buffer{};
  const std::string_view printed =
      inet_ntop(bytes.size() == 4 ? AF_INET : AF_INET6, bytes.data(), buffer.data(), buffer.size());
  // MariaDB shortens even a single group of zeros.
  if (bytes.size() == 4 || printed.find("::") != std::string_view::npos) {
    out.append(printed);
    return;
  }
  if (printed.starts_with("0:")) {
    out.append(":").append(printed.substr(1));
  } else if (const std::size_t zero = printed.find(":0:"); zero != std::string_view::npos) {
    out.append(printed.substr(0, zero + 1)).append(printed.substr(zero + 2));
  } else if (printed.ends_with(":0")) {
    out.append(printed.substr(0, printed.size() - 1)).append(":");
  } else {
    out.append(printed);
  }
}

void AppendVector(std::string_view bytes, std::string& out) {
  out.push_back('[');
  for (Cursor in(bytes); !in.empty();) {
    AppendReal(std::bit_cast<float>(static_cast<std::uint32_t>(in.LittleEndian(4))), out);
    if (!in.empty()) out.push_back(',');
  }
  out.push_back(']');
}

}  // namespace

bool ParseUuid(std::string_view printed, std::string& bytes) {
  bytes.clear();
  while (!printed.empty()) {
    if (printed[0] == '-' || printed[0] == '{' || printed[0] == '}') {
      printed.remove_prefix(1);
      continue;
    }
    std::uint8_t byte = 0;
    if (printed.size() < 2 || std::from_chars(printed.data(), printed.data() + 2, byte, 16).ptr != printed.data() + 2) {
      return false;
    }
    bytes.push_back(static_cast<char>(byte));
    printed.remove_prefix(2);
  }
  return bytes.size() == 16;
}

SourceColumn::SourceColumn(const LayoutColumn& column)
    : column_(column.source),
      declared_(&text::Charset::Named(column_.charset.empty() || column_.type == kJson ? "binary" : column_.charset)),
      actual_(column.actual_charset.empty() || column_.type == kJson ? declared_
                                                                     : &text::Charset::Named(column.actual_charset)),
      kinds_(KindsOf(column_.type)),
      is_unsigned_(column_.is_unsigned || column_.type == kBit),
      stored_as_is_(IsAnyOf(column_.type, {kVarchar, kText, kVarbinary, kBlob, kEnum, kSet, kJson, kVector})),
      plain_if_ascii_((column_.type == kChar || (stored_as_is_ && column_.type != kVector)) &&
                      declared_->extends_ascii() && actual_->extends_ascii()),
      unsure_(column_.labels.size()) {
  const std::uint32_t bits = column_.type == kInteger ? 8 * column_.length : column_.length;
  if (is_unsigned_ && IsAnyOf(column_.type, {kInteger, kBit}) && bits < 64) {
    mask_ = static_cast<std::int64_t>((std::uint64_t{1} << bits) - 1);
  }
  for (const std::uint32_t place : column_.unsure_labels) unsure_.at(place) = true;
}

std::string_view SourceColumn::RebuiltBytes(const Value& value) {
  std::string_view bytes = value.bytes;
  switch (column_.type) {
    case kEnum:
    case kSet:
      if (value.kind != ValueKind::kInteger) break;
      if (stored_comma_.empty()) {
        declared_->AppendFromUtf8(",", stored_comma_);
        for (const std::string& label : column_.labels) declared_->AppendFromUtf8(label, stored_labels_.emplace_back());
      }
      return Labels(value, stored_labels_, stored_comma_);
    case kBinary: return Padded(bytes, column_.length);
    case kUuid:
    case kInet6: return value.kind == ValueKind::kText ? ParsedAddress(bytes) : Padded(bytes, 16);
    case kInet4: return value.kind == ValueKind::kText ? ParsedAddress(bytes) : Padded(bytes, 4);
    case kGeometry: return Ewkb(bytes);
    case kBit:
      scratch_.clear();
      AppendBigEndian(scratch_, Integer(value), (column_.length + 7) / 8);
      return scratch_;
    default: break;
  }
  if (value.kind < ValueKind::kBytes) {
    scratch_.clear();
    AppendText(value, scratch_);
    return scratch_;
  }
  if (value.kind == ValueKind::kText && column_.type != kJson) {
    scratch_.clear();
    declared_->AppendFromUtf8(bytes, scratch_);
    bytes = scratch_;
  }
  if (column_.type == kChar) {
    for (const std::string_view space = declared_->space(); bytes.ends_with(space);) bytes.remove_suffix(space.size());
  }
  return bytes;
}

std::string_view SourceColumn::Padded(std::string_view bytes, std::size_t size) {
  if (bytes.size() > size) throw Error(ErrorCode::kSchemaMismatch, "a value is longer than its type allows");
  if (bytes.size() == size) return bytes;
  return scratch_.assign(bytes).append(size - bytes.size(), '\0');
}

// The source stores an SRID and then WKB. EWKB has the SRID after the type, which gains a flag.
std::string_view SourceColumn::Ewkb(std::string_view stored) {
  if (stored.empty()) return stored;  // What the existing rows get for a new NOT NULL column.
  Cursor in(stored);
  const std::string_view srid = in.Take(4);
  if (srid == std::string_view("\0\0\0\0", 4)) return in.rest();
  scratch_.assign(in.Take(5)).append(srid).append(in.rest());
  const bool little_endian = scratch_[0] != 0;
  scratch_[little_endian ? 4 : 1] |= 0x20;
  if (!little_endian) std::reverse(scratch_.begin() + 5, scratch_.begin() + 9);
  return scratch_;
}

std::string_view SourceColumn::ParsedAddress(std::string_view printed) {
  if (column_.type == kUuid) {
    if (ParseUuid(printed, scratch_)) return scratch_;
  } else {
    std::array<char, 16> bytes{};
    const bool short_form = column_.type == kInet4;
    if (inet_pton(short_form ? AF_INET : AF_INET6, scratch_.assign(printed).c_str(), bytes.data()) == 1) {
      return scratch_.assign(bytes.data(), short_form ? 4 : 16);
    }
  }
  throw Error(ErrorCode::kSchemaMismatch, "a value is not of the column's type");
}

std::string_view SourceColumn::Labels(const Value& value, const std::vector<std::string>& labels,
                                      std::string_view comma) {
  const auto label = [&](std::uint64_t place) -> const std::string& {
    if (place >= labels.size()) throw Error(ErrorCode::kSchemaMismatch, "a value has no label in the known definition");
    if (unsure_[place]) {
      throw Error(ErrorCode::kSchemaMismatch,
                  fmt::format("label {} may hold characters that the source's catalogue cannot show", place + 1),
                  "copy the table again, which reads the label from its rows");
    }
    return labels[place];
  };
  auto number = static_cast<std::uint64_t>(value.number);
  if (number == 0) return "";
  if (column_.type == kEnum) return label(number - 1);
  // Like the source, put no comma after an empty label that comes first.
  for (scratch_.clear(); number != 0; number &= number - 1) {
    if (!scratch_.empty()) scratch_.append(comma);
    scratch_.append(label(std::countr_zero(number)));
  }
  return scratch_;
}

bool SourceColumn::AppendString(const Value& value, std::string& out) {
  if (value.kind == ValueKind::kInteger && actual_ == declared_) {
    static const text::Charset& utf8 = text::Charset::Named("utf8mb4");
    return utf8.AppendUtf8(Labels(value, column_.labels, ","), out);
  }
  return actual_->AppendUtf8(Bytes(value), out);
}

bool SourceColumn::AppendText(const Value& value, std::string& out) {
  const auto to = std::back_inserter(out);
  switch (column_.type) {
    case kInteger:
      if (is_unsigned_) {
        fmt::format_to(to, "{}", static_cast<std::uint64_t>(Integer(value)));
      } else {
        fmt::format_to(to, "{}", value.number);
      }
      break;
    case kDecimal: out.append(value.bytes); break;
    case kFloat: AppendReal(static_cast<float>(value.real()), out); break;
    case kDouble: AppendReal(value.real(), out); break;
    case kBit: fmt::format_to(to, "{:0{}b}", static_cast<std::uint64_t>(Integer(value)), column_.length); break;
    case kYear: fmt::format_to(to, "{:04}", value.number); break;
    case kDate:
    case kDateTime:
    case kTimestamp: AppendMoment(value.moment(), column_, out); break;
    case kTime: AppendDuration(value.number, column_.scale, out); break;
    case kGeometry: AppendHexDigits(Bytes(value), out); break;
    case kUuid: AppendUuid(Bytes(value), out); break;
    case kInet4:
    case kInet6: AppendAddress(Bytes(value), out); break;
    case kVector: AppendVector(value.bytes, out); break;
    default: return AppendString(value, out);
  }
  return false;
}

}  // namespace binlogsync
