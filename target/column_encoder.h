#pragma once

#include <fmt/core.h>

#include <algorithm>

#include "common/model/cells.h"
#include "common/model/error.h"
#include "target/row_encoder.h"
#include "target/source_column.h"

namespace binlogsync {

// For a cell whose size is known only afterwards. Returns where its bytes start.
inline std::size_t OpenCell(std::string& out) { return out.append(kNullCell).size(); }

inline void SealCell(std::string& out, std::size_t start) {
  const std::uint32_t header = __builtin_bswap32(out.size() - start);
  std::memcpy(&out[start - kCellHeaderSize], &header, kCellHeaderSize);
}

[[noreturn]] inline void ThrowUnfit(std::string_view why) {
  throw Error(ErrorCode::kTargetRefused, fmt::format("the value {}", why),
              "give the column a target type that holds it, with a type override or ALTER TABLE in the target");
}

// Encodes rows column by column, and names the row and the column in errors and altered values. An EncodedColumn has a
// SourceColumn `source`, `source_place`, `in_key`, and `encode(column, value, out)`, which appends the cell for a value
// that is neither NULL nor unlogged, and returns true if that is a substitute.
template <class EncodedColumn>
class ColumnEncoder : public RowEncoder {
 public:
  explicit ColumnEncoder(const Layout& layout) : table_(layout.source), key_(layout.key) {}

  void EncodeRow(std::span<const Value> values, std::string& out, std::vector<AlteredValue>* altered) override {
    for (EncodedColumn& column : columns_) {
      if (EncodeCell(column, values, out) && altered != nullptr) {
        std::string original(column.source.Bytes(values[column.source_place]));
        altered->push_back({DescribeKey(values), column.source.definition().name, std::move(original), column.in_key});
      }
    }
  }

  void EncodeKey(std::span<const Value> values, std::string& out) override {
    for (const std::uint32_t place : key_) EncodeCell(columns_[place], values, out);
  }

 protected:
  // For each of the layout's columns in turn.
  void Add(EncodedColumn column) { columns_.push_back(std::move(column)); }

  [[nodiscard]] const TableName& table() const { return table_; }

  [[noreturn]] void ThrowAtLargestValue(const Error& error, std::span<const Value> values) {
    const auto size = [&](const EncodedColumn& column) { return values[column.source_place].bytes.size(); };
    ThrowWithPlace(error, *std::ranges::max_element(columns_, {}, size), values);
  }

 private:
  bool EncodeCell(EncodedColumn& column, std::span<const Value> values, std::string& out) {
    const Value& value = values[column.source_place];
    try {
      if (column.source.Accepts(value.kind)) [[likely]] {
        return column.encode(column, value, out);
      }
      if (value.kind > ValueKind::kNull) throw Error(ErrorCode::kSchemaMismatch, "a value is not of the column's type");
    } catch (const Error& error) {
      ThrowWithPlace(error, column, values);
    }
    out.append(value.kind == ValueKind::kNull ? kNullCell : kNotLoggedCell);
    return false;
  }

  [[noreturn]] void ThrowWithPlace(const Error& error, const EncodedColumn& column, std::span<const Value> values) {
    throw error.Within(fmt::format("{}, column {}{}{}", table_.ToString(), column.source.definition().name,
                                   key_.empty() ? "" : ", key ", DescribeKey(values)));
  }

  std::string DescribeKey(std::span<const Value> values) {
    std::string described;
    for (const std::uint32_t place : key_) {
      described += described.empty() ? "(" : ", ";
      described += DescribeValue(columns_[place].source, values[columns_[place].source_place]);
    }
    return key_.empty() ? "" : described + ")";
  }

  // In hex where text would be unreadable or lose something; "?" where the value is not known.
  static std::string DescribeValue(SourceColumn& column, const Value& value) {
    if (!column.Accepts(value.kind)) return "?";
    const ColumnType type = column.definition().type;
    try {
      std::string text;
      const bool binary = type == ColumnType::kBinary || type == ColumnType::kVarbinary || type == ColumnType::kBlob;
      if (!binary && !column.AppendText(value, text) && text.find('\0') == std::string::npos) return text;
      return "0x" + ToHex(column.Bytes(value));
    } catch (const Error&) {
      return "?";
    }
  }

  TableName table_;
  std::vector<std::uint32_t> key_;
  std::vector<EncodedColumn> columns_;
};

}  // namespace binlogsync
