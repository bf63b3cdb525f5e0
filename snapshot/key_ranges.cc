#include <fmt/core.h>

#include <algorithm>
#include <chrono>

#include "common/text/charset.h"
#include "snapshot/fields.h"
#include "snapshot/table_reader.h"

namespace binlogsync::snapshot {
namespace {

constexpr std::uint64_t kRangesToShare = 16;

// The first key of a range: an SQL literal for each column that ranges are cut on.
using Boundary = std::vector<std::string>;

bool IsCharacterType(ColumnType type) {
  return type == ColumnType::kChar || type == ColumnType::kVarchar || type == ColumnType::kText;
}

bool IsByteStringType(ColumnType type) {
  return type == ColumnType::kBinary || type == ColumnType::kVarbinary || type == ColumnType::kBlob;
}

// Whether the index has rows in the order in which `<` puts them. If not, a range scan would miss some.
bool IndexOrderIsComparisonOrder(const Column& column, std::uint32_t prefix, bool is_mariadb) {
  using enum ColumnType;
  // With these, the index compares a CHAR with its padding and `<` compares it without.
  const auto has = [&column](std::string_view part) { return column.collation.find(part) != std::string::npos; };
  if (column.type == kChar && (has("tis620_thai") || (is_mariadb && (has("_nopad") || has("_0900"))))) return false;
  if (IsCharacterType(column.type) && prefix != 0) {
    // Where characters combine or are ignored, a prefix may sort elsewhere than its whole value.
    return column.collation.ends_with("_bin") || column.collation.ends_with("_general_ci") ||
           column.collation == "latin1_swedish_ci";
  }
  switch (column.type) {
    case kText:
    case kBlob: return prefix != 0;  // Otherwise the index holds a hash.
    case kFloat:
    case kDouble:
    case kBit:
    case kEnum:
    case kSet:
    case kJson:
    case kGeometry:
    case kVector: return false;
    default: return true;
  }
}

// Empty for a value that the source stores but would not take back in a statement.
std::optional<std::string> KeyLiteral(const Column& column, const std::string& field) {
  using enum ColumnType;
  if (IsByteStringType(column.type)) return fmt::format("x'{}'", field);
  if (IsCharacterType(column.type)) {
    if (text::ToUtf8(column.charset, FromHex(field)).replaced) return std::nullopt;
    return fmt::format("_{} x'{}'", column.charset, field);
  }
  if (column.type == kInteger || column.type == kDecimal || column.type == kYear) return field;
  if (column.type == kDate || column.type == kDateTime || column.type == kTimestamp) {
    const DateTime at = ParseField(column.type, field).moment();
    if (at.year == 0 || !(std::chrono::year(at.year) / at.month / at.day).ok()) return std::nullopt;
  }
  return mysql::QuoteText(field);
}

class RangeCutter {
 public:
  RangeCutter(mysql::Connection& source, const Table& table, const RangeSize& size)
      : source_(source), table_(table), size_(size), key_(table.Key()) {
    if (table.engine == "memory") return;  // Its indexes are hashes.
    for (const std::size_t place : key_) {
      const Column& column = table.columns[place];
      const std::uint32_t prefix = PrefixOf(column);
      if (!IndexOrderIsComparisonOrder(column, prefix, source.is_mariadb())) break;
      parts_.push_back({&column, mysql::QuoteName(column.name), prefix});
      if (prefix != 0) break;
    }
  }

  std::vector<std::string> Cut() {
    if (parts_.empty()) return {""};
    most_rows_ = std::clamp<std::uint64_t>(size_.most_bytes / SampleRowBytes(), 1, size_.most_rows);
    std::optional<std::vector<Boundary>> boundaries;
    if (key_.size() == 1 && parts_[0].column->type == ColumnType::kInteger) boundaries = CutByArithmetic();
    if (!boundaries) boundaries = CutByWalking();

    std::vector<std::string> ranges{""};
    for (const Boundary& boundary : *boundaries) {
      ranges.back() += (ranges.back().empty() ? "" : " AND ") + Compare(boundary, "<", "<");
      ranges.push_back(Compare(boundary, ">", ">="));
    }
    return ranges;
  }

 private:
  struct Part {
    const Column* column;
    std::string name;  // Quoted.
    std::uint32_t prefix;
  };

  // Of the column in the index that makes the key, which is the first unique one to start with the key's columns.
  [[nodiscard]] std::uint32_t PrefixOf(const Column& column) const {
    for (const Index& index : table_.indexes) {
      const auto is_key_part = [this](std::size_t place, const IndexPart& part) {
        return table_.columns[place].name == part.column;
      };
      if (index.kind > IndexKind::kUnique || index.parts.size() < key_.size() ||
          !std::equal(key_.begin(), key_.end(), index.parts.begin(), is_key_part)) {
        continue;
      }
      return std::ranges::find(index.parts, column.name, &IndexPart::column)->prefix;
    }
    return 0;
  }

  // Spelled out, because the servers do not use an index to compare rows like (a, b) < (1, 2).
  [[nodiscard]] std::string Compare(const Boundary& boundary, std::string_view strictly, std::string_view last) const {
    std::string condition = fmt::format("{} {} {}", parts_.back().name, last, boundary.back());
    for (std::size_t at = parts_.size() - 1; at-- > 0;) {
      condition = fmt::format("({0} {1} {2} OR {0} = {2} AND {3})", parts_[at].name, strictly, boundary[at], condition);
    }
    return condition;
  }

  // Measured, since the server's statistics lag behind a bulk load.
  std::uint64_t SampleRowBytes() {
    std::string lengths = "0";
    for (const Column& column : table_.columns) {
      const bool varies = IsCharacterType(column.type) || IsByteStringType(column.type) ||
                          column.type == ColumnType::kJson || column.type == ColumnType::kGeometry ||
                          column.type == ColumnType::kVector;
      if (varies) lengths += fmt::format(", LENGTH({})", mysql::QuoteName(column.name));
    }
    const auto rows = source_.Query(fmt::format("SELECT {} FROM {} LIMIT 64", lengths, mysql::QuoteName(table_.name)));
    std::uint64_t total = 0;
    for (const mysql::Row& row : rows) {
      for (const auto& length : row) total += std::stoull(length.value_or("0"));
    }
    return 8 * table_.columns.size() + total / std::max<std::size_t>(rows.size(), 1);
  }

  [[nodiscard]] std::uint64_t RowsPerRange(std::uint64_t known_rows) const {
    return std::min(most_rows_, std::max(size_.worthwhile_rows, known_rows / kRangesToShare));
  }

  // The key of the row that comes `skipped` rows after the first to meet `condition`.
  std::optional<mysql::Row> KeyAfter(const std::string& condition, std::uint64_t skipped) {
    std::string fields;
    std::string order;
    for (const Part& part : parts_) {
      std::string field = SelectExpression(*part.column, source_.is_mariadb());
      if (part.prefix != 0) field = fmt::format("LEFT({}, {})", field, part.prefix);
      if (IsCharacterType(part.column->type) || IsByteStringType(part.column->type)) field = "HEX(" + field + ")";
      fields += (fields.empty() ? "" : ", ") + field;
      // No index gives the order of a value that it has a prefix of. The order of the scan is near enough.
      if (part.prefix == 0) order += (order.empty() ? " ORDER BY " : ", ") + part.name;
    }
    auto rows = source_.Query(
        fmt::format("SELECT {} FROM {} WHERE {}{} LIMIT {}, 1", fields, TableByKey(table_), condition, order, skipped));
    return rows.empty() ? std::nullopt : std::optional(std::move(rows[0]));
  }

  [[nodiscard]] static WideInteger ParseKey(const std::optional<std::string>& field) {
    return ParseWideInteger(field.value_or("0"));
  }

  // How far apart the keys are where they are closest, judged at a few places. Empty if they are sparse anywhere.
  std::optional<WideInteger> SampleSpacing(WideInteger least, WideInteger span) {
    constexpr int kPlaces = 8;
    constexpr int kRows = 100;
    constexpr int kSparse = 16;
    WideInteger spacing = kSparse;
    for (int place = 0; place < kPlaces; ++place) {
      const WideInteger start = least + span * place / kPlaces;
      const auto end = KeyAfter(fmt::format("{} >= {}", parts_[0].name, start), kRows);
      if (!end || ParseKey(end->at(0)) - start > kRows * kSparse) return std::nullopt;
      spacing = std::min(spacing, (ParseKey(end->at(0)) - start) / kRows);
    }
    return std::max<WideInteger>(spacing, 1);
  }

  // For a dense integer key; reads under a thousand rows.
  std::optional<std::vector<Boundary>> CutByArithmetic() {
    constexpr int kMostRanges = 100'000;
    const mysql::Row ends =
        source_.Query(fmt::format("SELECT MIN({0}), MAX({0}) FROM {1}", parts_[0].name, mysql::QuoteName(table_.name)))
            .at(0);
    const WideInteger least = ParseKey(ends[0]);
    const WideInteger span = ParseKey(ends[1]) - least + 1;
    std::vector<Boundary> boundaries;
    if (span <= RowsPerRange(0)) return boundaries;
    const std::optional<WideInteger> spacing = SampleSpacing(least, span);
    if (!spacing) return std::nullopt;
    const WideInteger rows = span / *spacing;
    const WideInteger count = std::min<WideInteger>((rows - 1) / RowsPerRange(rows) + 1, kMostRanges);
    for (WideInteger range = 1; range < count; ++range) {
      boundaries.push_back({fmt::format("{}", least + span * range / count)});
    }
    return boundaries;
  }

  // Reads the index once. The source itself finds each boundary to be greater than the one before.
  std::vector<Boundary> CutByWalking() {
    std::vector<Boundary> boundaries;
    std::uint64_t walked = 0;
    for (std::uint64_t skipped = RowsPerRange(0);;) {
      const auto key = KeyAfter(boundaries.empty() ? "TRUE" : Compare(boundaries.back(), ">", ">"), skipped);
      if (!key) return boundaries;
      Boundary boundary;
      for (std::size_t at = 0; at < parts_.size(); ++at) {
        if (auto literal = KeyLiteral(*parts_[at].column, key->at(at).value_or(""))) boundary.push_back(*literal);
      }
      if (boundary.size() < parts_.size() || (!boundaries.empty() && boundary == boundaries.back())) {
        skipped += skipped / 2 + 1;
        continue;
      }
      boundaries.push_back(std::move(boundary));
      walked += skipped;
      skipped = RowsPerRange(walked);
    }
  }

  mysql::Connection& source_;
  const Table& table_;
  RangeSize size_;
  std::vector<std::size_t> key_;
  std::vector<Part> parts_;  // The leading columns of the key that ranges can be cut on.
  std::uint64_t most_rows_ = 0;
};

}  // namespace

WideInteger ParseWideInteger(const std::string& digits) {
  const bool is_negative = digits.starts_with('-');
  WideInteger number = 0;
  for (const char digit : std::string_view(digits).substr(is_negative ? 1 : 0)) number = number * 10 + (digit - '0');
  return is_negative ? -number : number;
}

std::vector<std::string> SplitIntoRanges(mysql::Connection& source, const Table& table, const RangeSize& size) {
  return RangeCutter(source, table, size).Cut();
}

}  // namespace binlogsync::snapshot
