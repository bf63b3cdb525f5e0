#include <fmt/core.h>

#include <algorithm>

#include "common/model/cells.h"
#include "common/model/error.h"
#include "target/column_encoder.h"
#include "target/postgres/cell_encoders.h"
#include "target/postgres/types.h"

namespace binlogsync::postgres {
namespace {

// The server builds each row in one allocation, of at most a gigabyte.
constexpr std::size_t kMostRowBytes = std::size_t{1023} << 20;

class BinaryRowEncoder final : public ColumnEncoder<EncodedColumn> {
 public:
  BinaryRowEncoder(const Layout& layout, const std::vector<Wire>& wires) : ColumnEncoder(layout), wires_(wires) {
    for (const LayoutColumn& column : layout.columns) {
      const std::size_t place = &column - layout.columns.data();
      const std::string& type = wires.at(place).type;
      const WireFormat* format = FindWireFormat(column.source.type, type);
      if (format == nullptr) {
        throw Error(ErrorCode::kConfig, fmt::format("{}: column {} cannot be written as {}", layout.source.ToString(),
                                                    column.source.name, type));
      }
      const bool in_key = std::ranges::count(layout.key, place) != 0;
      Add({SourceColumn(column), format->encode, column.source_place, in_key, layout.zero_dates_as_null && !in_key});
    }
  }

  void EncodeRow(std::span<const Value> values, std::string& out, std::vector<AlteredValue>* altered) override {
    const std::size_t start = out.size();
    ColumnEncoder::EncodeRow(values, out, altered);
    if (out.size() - start > kMostRowBytes) ThrowTooLarge(values, out.size() - start);
  }

  [[nodiscard]] std::string_view TextOf(std::size_t column, std::string_view cell) const override {
    const std::string_view bytes = CellBytes(cell);
    return wires_[column].oid == kJsonbOid && !bytes.empty() ? bytes.substr(1) : bytes;
  }

 private:
  // Not kTargetRefused, as such a row could not be set aside either.
  [[noreturn]] void ThrowTooLarge(std::span<const Value> values, std::size_t size) {
    ThrowAtLargestValue(
        {ErrorCode::kTargetConflict,
         fmt::format("the row takes {} MB, and PostgreSQL's limit is {} MB", size >> 20, kMostRowBytes >> 20),
         fmt::format("list the column under tables.{0}.exclude_columns and restart the loader, or shorten the value "
                     "in the source and run binlogsync resync {0}",
                     table().ToString())},
        values);
  }

  std::vector<Wire> wires_;
};

}  // namespace

std::unique_ptr<RowEncoder> MakeRowEncoder(const Layout& layout, const std::vector<Wire>& wires) {
  return std::make_unique<BinaryRowEncoder>(layout, wires);
}

}  // namespace binlogsync::postgres
