#include <fmt/core.h>

#include <algorithm>

#include "common/model/cells.h"
#include "common/model/error.h"
#include "target/postgres/cell_encoders.h"
#include "target/postgres/types.h"

namespace binlogsync::postgres {
namespace {

class BinaryRowEncoder final : public RowEncoder {
 public:
  BinaryRowEncoder(const Layout& layout, const std::vector<Wire>& wires)
      : table_(layout.source), key_(layout.key), wires_(wires) {
    columns_.reserve(layout.columns.size());
    for (const LayoutColumn& column : layout.columns) {
      const std::string& type = wires.at(columns_.size()).type;
      const WireFormat* format = FindWireFormat(column.source.type, type);
      if (format == nullptr) {
        throw Error(ErrorCode::kConfig,
                    fmt::format("{}: column {} cannot be written as {}", table_.ToString(), column.source.name, type));
      }
      const bool in_key = std::ranges::find(key_, columns_.size()) != key_.end();
      columns_.push_back(
          {SourceColumn(column), format->encode, column.source_place, in_key, layout.zero_dates_as_null && !in_key});
    }
  }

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

  [[nodiscard]] std::string_view TextOf(std::size_t column, std::string_view cell) const override {
    const std::string_view bytes = CellBytes(cell);
    return wires_[column].oid == kJsonbOid && !bytes.empty() ? bytes.substr(1) : bytes;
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
  std::vector<Wire> wires_;
  std::vector<EncodedColumn> columns_;
};

}  // namespace

std::unique_ptr<RowEncoder> MakeRowEncoder(const Layout& layout, const std::vector<Wire>& wires) {
  return std::make_unique<BinaryRowEncoder>(layout, wires);
}

}  // namespace binlogsync::postgres
