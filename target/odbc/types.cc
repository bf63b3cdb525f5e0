#include "target/odbc/types.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace binlogsync::odbc {
namespace {

std::string IntegerType(const TypeNames& names, std::uint32_t value_bits) {
  if (value_bits < 16) return names.smallint;
  if (value_bits < 32) return names.integer;
  return value_bits < 64 ? names.bigint : fmt::format(fmt::runtime(names.decimal), 20, 0);
}

std::string SizedType(const std::string& sized, std::uint32_t most, const std::string& unsized, std::uint64_t size,
                      bool must_be_sized) {
  if (size > most && !must_be_sized) return unsized;
  return fmt::format(fmt::runtime(sized), std::clamp<std::uint64_t>(size, 1, most));
}

// Labels are counted in bytes, which are never fewer than the characters. The least size spares most changes of the
// labels a change of the type.
std::uint64_t LabelsSize(const Column& column) {
  std::uint64_t size = 0;
  for (const std::string& label : column.labels) {
    // A '?' may stand for four bytes.
    const std::uint64_t own = label.size() + 3 * std::ranges::count(label, '?');
    size = column.type == ColumnType::kSet ? size + own + 1 : std::max(size, own);
  }
  return std::max<std::uint64_t>(size, 255);
}

enum class Family {
  kInteger,
  kDecimal,
  kSingle,
  kDouble,
  kDate,
  kMoment,
  kTime,
  kFixed,
  kVarying,
  kBinary,
  kClob,
  kBlob
};

std::optional<Family> FamilyOf(const std::string& base) {
  static const std::map<std::string, Family> kFamilies = [] {
    using enum Family;
    const std::vector<std::pair<Family, std::vector<const char*>>> lists{
        {kInteger, {"tinyint", "smallint", "mediumint", "int", "integer", "bigint", "byte", "int2", "int4", "int8"}},
        {kDecimal, {"decimal", "dec", "numeric", "number"}},
        {kSingle, {"real", "binary_float", "float4"}},
        {kDouble, {"double", "double precision", "binary_double", "float8", "float"}},
        {kDate, {"date", "mariadb_schema.date"}},
        {kMoment, {"datetime", "timestamp", "timestamptz", "timestamp with time zone", "timestamp without time zone"}},
        {kTime, {"time", "time without time zone", "interval"}},
        {kFixed, {"char", "character", "nchar"}},
        {kVarying, {"varchar", "varchar2", "character varying", "nvarchar", "nvarchar2"}},
        {kBinary, {"binary", "varbinary", "binary varying", "raw"}},
        {kClob,
         {"text", "tinytext", "mediumtext", "longtext", "clob", "nclob", "character large object", "longvarchar",
          "json", "jsonb", "xml"}},
        {kBlob,
         {"blob", "tinyblob", "mediumblob", "longblob", "bytea", "binary large object", "image", "longvarbinary"}},
    };
    std::map<std::string, Family> families;
    for (const auto& [family, names] : lists) {
      for (const char* name : names) families[name] = family;
    }
    return families;
  }();
  const auto found = kFamilies.find(base.substr(0, base.find(" unsigned")));
  return found == kFamilies.end() ? std::nullopt : std::optional(found->second);
}

// The number after the first `mark` in a type.
std::optional<std::uint32_t> NumberAfter(const std::string& type, char mark) {
  const std::size_t at = type.find(mark);
  if (at == std::string::npos) return std::nullopt;
  return std::max(0L, std::strtol(type.c_str() + at + 1, nullptr, 10));
}

}  // namespace

std::string DefaultType(const TypeNames& names, const Column& column, bool in_key) {
  using enum ColumnType;
  constexpr std::uint64_t kAnySize = std::uint64_t{1} << 32;
  const bool must_be_sized = in_key && !names.indexes_long_types;
  const auto text = [&](std::uint64_t size) {
    return SizedType(names.varchar, names.most_characters, names.long_text, size, must_be_sized);
  };
  const auto bytes = [&](std::uint64_t size) {
    return SizedType(names.varbinary, names.most_bytes, names.long_binary, size, must_be_sized);
  };
  switch (column.type) {
    case kInteger: return IntegerType(names, 8 * column.length - (column.is_unsigned ? 0 : 1));
    case kBit: return IntegerType(names, column.length);
    case kYear: return names.smallint;
    case kDecimal:
      return column.length > names.most_digits ? text(67)
                                               : fmt::format(fmt::runtime(names.decimal), column.length, column.scale);
    case kFloat: return names.real;
    case kDouble: return names.double_precision;
    case kDate: return names.date;
    case kDateTime: return names.datetime;
    case kTimestamp: return names.timestamp;
    case kTime: return names.time.empty() ? text(17) : names.time;
    case kChar:
    case kVarchar: return text(column.length);
    case kEnum:
    case kSet: return text(LabelsSize(column));
    case kUuid: return text(36);
    case kInet4:
    case kInet6: return text(45);
    case kBinary:
    case kVarbinary: return bytes(column.length);
    case kBlob:
    case kGeometry: return bytes(kAnySize);
    case kJson: return names.json.empty() ? names.long_text : names.json;
    case kText:
    case kVector: break;
  }
  return text(kAnySize);
}

std::string BaseType(const std::string& type) {
  std::string base = LowerName(type);
  for (const char* mark : {" collate ", " character set "}) base.erase(std::min(base.find(mark), base.size()));
  if (const std::size_t open = base.find('('); open != std::string::npos) {
    const std::size_t start = base.find_last_not_of(' ', open - 1) + 1;
    base.erase(start, base.rfind(')') + 1 - start);
  }
  return base;
}

sql::ActualColumn ColumnOfType(const TypeNames& names, const std::string& type) {
  using sql::Form;
  const std::string base = BaseType(type);
  sql::ActualColumn column{.type = type};
  std::optional<Family> family = FamilyOf(base);
  if (!family) return column;
  if (base.starts_with("float") && base != "float8" && names.float_is_single) family = Family::kSingle;
  const std::optional<std::uint32_t> size = NumberAfter(type, '(');
  switch (*family) {
    case Family::kInteger: column.form = base.starts_with("bigint unsigned") ? Form::kUnsigned : Form::kInteger; break;
    case Family::kDecimal:
      column.form = Form::kDecimal;
      column.size = size.value_or(0);
      if (size) column.scale = NumberAfter(type, ',').value_or(0);
      break;
    case Family::kSingle: column.form = Form::kFloat; break;
    case Family::kDouble: column.form = Form::kDouble; break;
    case Family::kDate:
      column.form = names.date_has_time ? Form::kDateTime : Form::kDate;
      column.scale = 0;
      break;
    case Family::kMoment:
    case Family::kTime:
      column.form = family == Family::kTime ? Form::kTime : Form::kDateTime;
      column.scale = std::min(size.value_or(6), 6U);
      break;
    case Family::kFixed:
    case Family::kVarying:
      column.size = size.value_or(0);
      column.drops_trailing_spaces = family == Family::kFixed;
      column.driver_type = LowerName(type).ends_with(" char)") || base[0] == 'n' ? kInCharacters : names.plain_sizes;
      break;
    case Family::kBinary:
      column.form = Form::kBytes;
      column.size = size.value_or(0);
      column.driver_type = kInBytes;
      if (base == "binary") column.padded_to = size.value_or(1);
      break;
    case Family::kClob:
    case Family::kBlob:
      column.form = family == Family::kBlob ? Form::kBytes : Form::kText;
      column.driver_type = kLargeObject;
      column.is_comparable = names.indexes_long_types && !base.starts_with("json") && base != "xml";
      break;
  }
  return column;
}

std::string Spelled(const TypeParts& parts) {
  const std::string base = BaseType(parts.name);
  std::string name = InCapitals(base == "timestamp without time zone" ? "timestamp" : base);
  const std::optional<Family> family = FamilyOf(base);
  if (family == Family::kDecimal && !parts.precision.empty()) {
    return fmt::format("{}({},{})", name, parts.precision, parts.scale.empty() ? "0" : parts.scale);
  }
  if (family == Family::kMoment && !parts.scale.empty()) {
    return name.insert(std::min(name.find(' '), name.size()), "(" + parts.scale + ")");
  }
  if ((family == Family::kFixed || family == Family::kVarying || family == Family::kBinary) && !parts.length.empty()) {
    return fmt::format("{}({}{})", name, parts.length, parts.length_is_in_characters ? " CHAR" : "");
  }
  return name;
}

std::string InCapitals(std::string name) {
  for (char& letter : name) {
    if (letter >= 'a' && letter <= 'z') letter -= 'a' - 'A';
  }
  return name;
}

}  // namespace binlogsync::odbc
