#include "common/model/cells.h"
#include "target/sql/bound_table.h"
#include "target/sql/entry_points.h"
#include "target/sql/values.h"

namespace binlogsync::sql {
namespace {

class SqlReadBack final : public ReadBack {
 public:
  SqlReadBack(const Config& config, Connect connect) : session_(config, connect), driver_(session_.Settled()) {}

  void Open(const Layout& layout) override {
    const Place place = session_.PlaceOf(layout);
    table_.emplace(driver_.dialect(), layout, driver_.Describe(place));
    encoder_ = MakeRowEncoder(layout, table_->columns);
    driver_.BeginSnapshot();
    driver_.Run(driver_.dialect().SelectAnyRow(place));
  }

  void Close() override { driver_.Rollback(); }

  std::vector<std::string> Split() override { return {""}; }

  void Read(const std::string& /*piece*/, const std::function<void(std::string_view)>& visit) override {
    driver_.Select({SelectFrom(driver_.dialect(), table_->actual.place, table_->columns)}, {}, table_->columns, visit);
  }

  RowEncoder& encoder() override { return *encoder_; }
  [[nodiscard]] bool encodes_comparably() const override { return true; }
  void MakeComparable(std::vector<std::string>& /*rows*/) override {}

  std::string Print(std::uint32_t column, std::string_view cell) override {
    return Printed(table_->columns[column].form, CellBytes(cell));
  }

 private:
  Session session_;
  Driver& driver_;
  std::optional<BoundTable> table_;
  std::unique_ptr<RowEncoder> encoder_;
};

}  // namespace

std::unique_ptr<ReadBack> OpenSqlReadBack(const Config& config, Connect connect) {
  return std::make_unique<SqlReadBack>(config, connect);
}

}  // namespace binlogsync::sql
