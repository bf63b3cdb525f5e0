#include "target/postgres/table_writer.h"

#include <fmt/core.h>

#include <atomic>

#include "common/model/cells.h"
#include "target/postgres/planner.h"
#include "target/postgres/row_buffers.h"
#include "target/postgres/row_sql.h"

namespace binlogsync::postgres {
namespace {

// COPY is faster for each row, but takes round trips of its own.
constexpr std::size_t kLeastRowsToCopy = 256;
constexpr std::size_t kFewRows = 32;
constexpr int kLookupPageRows = 10000;

class PostgresTableWriter final : public TableWriter {
 public:
  PostgresTableWriter(Session& session, const Layout& layout)
      : session_(session),
        table_(Bind(session.Settled(), layout)),
        all_(AllPlaces(table_)),
        encoder_(MakeRowEncoder(layout, table_.wires())) {}

  RowEncoder& encoder() override { return *encoder_; }

  [[nodiscard]] std::string CellFormat(std::size_t column) const override {
    const BoundColumn& bound = table_.columns[column];
    return bound.fold_function.empty() ? "binary " + bound.wire.type : "text";
  }

  void Apply(const TableDelta& delta) override {
    shortfall_ = delta.converging ? Step::Shortfall::kExpected : Step::Shortfall::kDrift;
    if (!delta.deleted.empty()) QueueRows(delta.deleted, table_.key, Cached(delete_sql_, DeleteSql));
    if (!delta.surplus.empty()) RemoveCopies(delta.surplus);
    if (table_.has_other_unique_index) {
      RewriteAll(delta);
    } else {
      if (!delta.patched.empty()) Patch(delta.patched, delta.patches_move_rows);
      if (!delta.updated.empty()) {
        QueueRows(delta.updated, all_, Cached(update_sql_, UpdateSql), Cached(insert_missing_sql_, InsertMissingSql));
      }
    }
    if (!delta.inserted.empty()) Insert(delta.inserted);
  }

  void Lookup(const RowLookup& lookup, const std::function<bool(std::vector<std::string>&)>& visit) override {
    static std::atomic<std::uint64_t> cursors_named = 0;
    const std::string cursor = fmt::format("lookup_{}", ++cursors_named);
    ColumnArrays arrays(table_, lookup.by);
    for (const std::string_view value : lookup.values) arrays.Add(value);
    Step declare{.buffers = arrays.Take()};
    declare.BindBuffers();
    session_.InTransaction().Run(fmt::format("DECLARE {} NO SCROLL CURSOR FOR {}", cursor,
                                             LookupSql(table_, lookup.by, lookup.by_collation, lookup.wanted)),
                                 declare.query.params);
    for (bool more = true; more;) {
      std::vector<std::string> page =
          AsRows(session_.Settled().Run(fmt::format("FETCH {} FROM {}", kLookupPageRows, cursor)), lookup.wanted);
      const bool was_full = page.size() == kLookupPageRows;
      more = visit(page) && was_full;
    }
    session_.Settled().Execute("CLOSE " + cursor);
  }

 private:
  const std::string& Cached(std::string& sql, std::string (*build)(const BoundTable&)) {
    if (sql.empty()) sql = build(table_);
    return sql;
  }

  void Queue(const std::string& sql, ColumnArrays& arrays, std::uint64_t expected_rows,
             const std::string& repair = "") {
    Step step{.query = {sql},
              .buffers = arrays.Take(),
              .table = table_.source_name,
              .expected_rows = expected_rows,
              .shortfall = shortfall_,
              .repair_sql = repair};
    step.BindBuffers();
    session_.Queue(std::move(step));
  }

  void QueueRows(std::span<const std::string_view> rows, const Places& places, const std::string& sql,
                 const std::string& repair = "") {
    ColumnArrays arrays(table_, places);
    for (const std::string_view& row : rows) {
      arrays.Add(row);
      if (arrays.full() || &row == &rows.back()) Queue(sql, arrays, arrays.rows(), repair);
    }
  }

  void Insert(std::span<const std::string_view> rows) {
    if (rows.size() < kLeastRowsToCopy || !CanCopyInto(table_)) {
      shortfall_ = Step::Shortfall::kExpected;  // A user's trigger may route the rows elsewhere.
      QueueRows(rows, all_, Cached(insert_sql_, InsertSql));
      return;
    }
    Step step{.query = {CopySql(table_)},
              .buffers = {std::string(kCopyHeader)},
              .is_copy = true,
              .table = table_.source_name};
    // In pieces that the allocator can reuse, where one large buffer would be mapped afresh.
    for (std::size_t at = 0; at < rows.size(); at += kLeastRowsToCopy) {
      AppendCopyRows(table_, rows.subspan(at, std::min(kLeastRowsToCopy, rows.size() - at)),
                     step.buffers.emplace_back());
    }
    step.buffers.emplace_back(kCopyTrailer);
    session_.Queue(std::move(step));
  }

  void Patch(std::span<const TableDelta::Update> patches, bool all_at_once) {
    const std::string& sql = all_at_once ? Cached(rewrite_sql_, RewriteSql) : Cached(patch_sql_, PatchSql);
    ColumnArrays arrays(table_, all_);
    for (const std::uint32_t place : table_.key) arrays.AddColumn(table_.columns[place].wire);
    arrays.AddColumn(kTextWire);
    std::string mask;
    for (const TableDelta::Update& patch : patches) {
      mask.clear();
      AppendBigEndian(mask, all_.size(), kCellHeaderSize);
      for (std::string_view row = patch.row; !row.empty();) mask += TakeCell(row) == kNotLoggedCell ? '0' : '1';
      arrays.Add(patch.row);
      arrays.Add(patch.key);
      arrays.Add(mask);
      if ((arrays.full() && !all_at_once) || &patch == &patches.back()) Queue(sql, arrays, arrays.rows());
    }
  }

  // An UPDATE checks a user's unique index row by row, and would fail where rows swap their values.
  void RewriteAll(const TableDelta& delta) {
    std::vector<TableDelta::Update> patches = delta.patched;
    std::vector<std::string> keys(delta.updated.size());
    std::vector<std::string_view> cells;
    for (std::size_t at = 0; at < keys.size(); ++at) {
      SplitCells(delta.updated[at], cells);
      for (const std::uint32_t place : table_.key) keys[at] += cells[place];
      patches.push_back({keys[at], delta.updated[at]});
    }
    if (!patches.empty()) Patch(patches, /*all_at_once=*/true);
    shortfall_ = Step::Shortfall::kExpected;
    if (!delta.updated.empty()) QueueRows(delta.updated, all_, Cached(insert_missing_sql_, InsertMissingSql));
  }

  // One statement, and so one scan, however many rows go.
  void RemoveCopies(std::span<const TableDelta::Surplus> surplus) {
    ColumnArrays arrays(table_, all_);
    arrays.AddColumn(kBigintWire);
    std::uint64_t total = 0;
    for (const auto& [row, copies] : surplus) {
      std::string count;
      AppendBigEndian(count, sizeof copies, kCellHeaderSize);
      AppendBigEndian(count, copies, sizeof copies);
      arrays.Add(row);
      arrays.Add(count);
      total += copies;
    }
    session_.Queue({.query = {kPlanFreely}});
    Queue(DeleteCopiesSql(table_, surplus.size() <= kFewRows), arrays, total);
    session_.Queue({.query = {kPlanByProbing}});
  }

  [[nodiscard]] std::vector<std::string> AsRows(const Result& result, const Places& wanted) const {
    std::vector<std::string> rows(result.rows());
    for (int row = 0; row < result.rows(); ++row) {
      int field = 0;
      for (const std::uint32_t place : all_) {
        if (field == result.columns() || wanted[field] != place) {
          rows[row] += kNotLoggedCell;
        } else if (result.IsNull(row, field++)) {
          rows[row] += kNullCell;
        } else {
          AppendCell(rows[row], result.Bytes(row, field - 1));
        }
      }
    }
    return rows;
  }

  Session& session_;
  BoundTable table_;
  Places all_;
  std::unique_ptr<RowEncoder> encoder_;
  Step::Shortfall shortfall_ = Step::Shortfall::kDrift;
  std::string insert_sql_;
  std::string insert_missing_sql_;
  std::string update_sql_;
  std::string delete_sql_;
  std::string patch_sql_;
  std::string rewrite_sql_;
};

}  // namespace

std::unique_ptr<TableWriter> OpenTableWriter(Session& session, const Layout& layout) {
  return std::make_unique<PostgresTableWriter>(session, layout);
}

}  // namespace binlogsync::postgres
