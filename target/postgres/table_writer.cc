#include "target/postgres/table_writer.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <utility>

#include "common/model/buffers.h"
#include "common/model/cells.h"
#include "target/postgres/row_buffers.h"
#include "target/postgres/row_finder.h"
#include "target/postgres/row_sql.h"
#include "target/postgres/stowage.h"

namespace binlogsync::postgres {
namespace {

// COPY is faster for each row, but takes round trips of its own.
constexpr std::size_t kLeastRowsToCopy = 256;
constexpr std::size_t kFewRows = 32;
constexpr int kLookupPageRows = 10000;

constexpr std::size_t kMostParameterBytes = 2 * kLargeBytes;

using SqlBuilder = std::string (*)(const BoundTable&);

class PostgresTableWriter final : public TableWriter {
 public:
  PostgresTableWriter(Session& session, Upkeep& upkeep, const Layout& layout)
      : session_(session),
        upkeep_(upkeep),
        table_(Bind(session.Settled(), layout)),
        all_(AllPlaces(table_)),
        encoder_(MakeRowEncoder(layout, table_.wires())) {}

  RowEncoder& encoder() override { return *encoder_; }

  [[nodiscard]] bool HasColumnsOfItsOwn() const override { return !table_.extra_columns.empty(); }

  [[nodiscard]] std::string CellFormat(std::size_t column) const override {
    const BoundColumn& bound = table_.columns[column];
    return bound.fold_function.empty() ? "binary " + bound.wire.type : "text";
  }

  void Apply(const TableDelta& delta) override {
    shortfall_ = delta.converging ? Step::Shortfall::kExpected : Step::Shortfall::kDrift;
    if (table_.placement.on_greenplum()) return ApplyOnGreenplum(delta);
    if (!delta.deleted.empty()) QueueRows(delta.deleted, table_.key, DeleteSql);
    if (!delta.surplus.empty()) RemoveCopies(delta.surplus);
    if (table_.has_other_unique_index) {
      RewriteAll(delta);
    } else {
      if (!delta.patched.empty()) Patch(delta.patched, delta.patches_move_rows);
      if (!delta.updated.empty()) {
        QueueRows(delta.updated, all_, UpdateSql, InsertMissingSql);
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
    Plan(scans());
    session_.InTransaction().Run(fmt::format("DECLARE {} NO SCROLL CURSOR FOR {}", cursor,
                                             LookupSql(table_, lookup.by, lookup.by_collation, lookup.wanted)),
                                 declare.query.params);
    Plan(/*freely=*/false);
    ++open_cursors_;
    for (bool more = true; more;) {
      std::vector<std::string> page =
          AsRows(session_.Settled().Run(fmt::format("FETCH {} FROM {}", kLookupPageRows, cursor)), lookup.wanted);
      const bool was_full = page.size() == kLookupPageRows;
      more = visit(page) && was_full;
    }
    session_.Settled().Execute("CLOSE " + cursor);
    --open_cursors_;
  }

 private:
  // An append-optimized table has no index to probe, so each statement reads it all and should carry all that it can.
  [[nodiscard]] bool scans() const { return table_.placement.append_optimized; }
  [[nodiscard]] bool IsFull(const ColumnArrays& arrays) const { return arrays.full() && !scans(); }

  // Back to probing before anyone else uses the session.
  void Plan(bool freely) {
    if (std::exchange(plans_freely_, freely) == freely) return;
    session_.Queue({.query = {freely ? session_.dialect().plan_freely : session_.dialect().plan_by_probing}});
  }

  // Every segment gets all of a statement's parameters, while COPY sends each row to one. So a whole row is deleted by
  // its key and inserted anew, which also takes it to another segment or partition where it has to go.
  void ApplyOnGreenplum(const TableDelta& delta) {
    const Placement& placement = table_.placement;
    const bool replaces = table_.extra_columns.empty();
    std::vector<std::string_view> added = delta.inserted;
    if (replaces) added.insert(added.end(), delta.updated.begin(), delta.updated.end());
    const std::size_t dead = delta.deleted.size() + delta.surplus.size() + delta.patched.size() + delta.updated.size();
    upkeep_.Count(table_.oid, dead + delta.inserted.size(), dead);

    Plan(scans() && dead > 0);
    QueueKeys(delta.deleted, std::span(added).subspan(delta.inserted.size()));
    if (!delta.surplus.empty()) RemoveCopies(delta.surplus);
    if (!replaces && !delta.updated.empty()) {
      RewriteAll(delta);
    } else if (!delta.patched.empty()) {
      const bool stay_in_place =
          !delta.patches_move_rows && !placement.partitioned && placement.KeepsTogether(table_.key_numbers());
      Patch(delta.patched, !stay_in_place || table_.has_other_unique_index);
    }
    if (!added.empty()) Insert(added);
    if (table_.needs_key_check()) CheckKeys(delta);
    Plan(/*freely=*/false);
  }

  // Deletes by keys, and by the keys of whole rows.
  void QueueKeys(std::span<const std::string_view> keys, std::span<const std::string_view> rows) {
    const std::string& sql = Cached(DeleteSql);
    ColumnArrays arrays(table_, table_.key);
    const auto add = [&](std::string_view key) {
      arrays.Add(key);
      if (IsFull(arrays)) Queue(sql, arrays, arrays.rows());
    };
    for (const std::string_view key : keys) add(key);
    for (const std::string_view row : rows) add(KeyOf(row));
    if (arrays.rows() > 0) Queue(sql, arrays, arrays.rows());
  }

  // Valid until the next call.
  const std::string& KeyOf(std::string_view row) {
    SplitCells(row, cells_);
    key_.clear();
    for (const std::uint32_t place : table_.key) key_ += cells_[place];
    return key_;
  }

  // Does the work of a unique index, for the few new keys that may stand for several in the source.
  void CheckKeys(const TableDelta& delta) {
    ColumnArrays arrays(table_, table_.key);
    const auto consider = [&](std::string_view row) {
      const std::string& key = KeyOf(row);
      const auto is_marked = [&](std::uint32_t place) {
        const std::optional<std::string_view>& mark = table_.columns[place].merge_mark;
        return mark && CellBytes(cells_[place]).find(*mark) != std::string_view::npos;
      };
      if (std::ranges::any_of(table_.key, is_marked)) arrays.Add(key);
    };
    std::ranges::for_each(delta.inserted, consider);
    if (delta.converging) std::ranges::for_each(delta.updated, consider);
    if (delta.patches_move_rows) std::ranges::for_each(delta.patched, consider, &TableDelta::Update::row);
    if (arrays.rows() == 0) return;
    Step step{.query = {SharedKeySql(table_)},
              .buffers = arrays.Take(),
              .finds_shared_key = true,
              .table = table_.source_name};
    step.BindBuffers();
    Plan(scans());
    session_.Queue(std::move(step));
  }

  const HoldingSql& Holding() {
    if (!holding_) holding_.emplace(table_);
    if (session_.LacksTemporaryTable(holding_->name)) QueuePlain(holding_->create);
    return *holding_;
  }

  void QueuePlain(const std::string& sql) { session_.Queue({.query = {sql}, .table = table_.source_name}); }

  // What RewriteSql does, and the insertion of whole rows that were missing.
  void RewriteByHolding(std::span<const TableDelta::Update> patches, ColumnArrays& arrays) {
    const HoldingSql& sql = Holding();
    const auto is_whole = [](const TableDelta::Update& patch) { return !HasUnloggedCell(patch.row); };
    std::optional<ColumnArrays> again;
    if (std::ranges::any_of(patches, is_whole)) again = arrays;
    Queue(sql.hold, arrays, 0);
    ColumnArrays keys(table_, table_.key);
    for (const TableDelta::Update& patch : patches) keys.Add(patch.key);
    Queue(sql.remove, keys, keys.rows());
    QueuePlain(sql.put_back);
    if (again) {
      Plan(/*freely=*/true);
      Queue(sql.insert_missing, *again, 0);
    }
    QueuePlain(sql.clear);
  }

  const std::string& Cached(SqlBuilder build) {
    std::string& sql = sql_[build];
    if (sql.empty()) sql = build(table_);
    return sql;
  }

  bool CanStow() { return !table_.placement.on_greenplum() && session_.CanHaveTemporaryTables(); }

  // For a statement that is to affect each of its rows.
  void QueueForEach(SqlBuilder build, ColumnArrays& arrays, SqlBuilder repair = nullptr) {
    const std::uint64_t rows = arrays.rows();
    if (arrays.bytes() <= kMostParameterBytes || !CanStow()) {
      return Queue(Cached(build), arrays, rows, repair == nullptr ? "" : Cached(repair));
    }
    Stowage stowage(session_, table_, arrays);
    stowage.Add(arrays);
    session_.Queue(StepOf(build(stowage.table()), rows));
    if (repair != nullptr) QueuePlain(repair(stowage.table()));
    session_.Queue(stowage.ClearStep());
  }

  [[nodiscard]] Step StepOf(const std::string& sql, std::uint64_t expected_rows, const std::string& repair = "") const {
    return {.query = {sql},
            .table = table_.source_name,
            .expected_rows = expected_rows,
            .shortfall = shortfall_,
            .repair_sql = repair};
  }

  void Queue(const std::string& sql, ColumnArrays& arrays, std::uint64_t expected_rows,
             const std::string& repair = "") {
    Step step = StepOf(sql, expected_rows, repair);
    step.buffers = arrays.Take();
    step.BindBuffers();
    session_.Queue(std::move(step));
  }

  void QueueRows(std::span<const std::string_view> rows, const Places& places, SqlBuilder build,
                 SqlBuilder repair = nullptr) {
    ColumnArrays arrays(table_, places);
    for (const std::string_view& row : rows) {
      arrays.Add(row);
      if (arrays.full() || &row == &rows.back()) QueueForEach(build, arrays, repair);
    }
  }

  void Insert(std::span<const std::string_view> rows) {
    const auto is_large = [](std::string_view row) { return row.size() > kLargeBytes; };
    if ((rows.size() < kLeastRowsToCopy && std::ranges::none_of(rows, is_large)) || !CanCopyInto(table_)) {
      shortfall_ = Step::Shortfall::kExpected;  // A user's trigger may route the rows elsewhere.
      QueueRows(rows, all_, InsertSql);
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
      if (!all_at_once && (IsFull(arrays) || &patch == &patches.back())) {
        QueueForEach(PatchSql, arrays);
      }
    }
    if (!all_at_once) return;
    if (table_.placement.on_greenplum()) return RewriteByHolding(patches, arrays);
    QueueForEach(RewriteSql, arrays);
  }

  // An UPDATE checks a user's unique index row by row, and would fail where rows swap their values.
  void RewriteAll(const TableDelta& delta) {
    std::vector<TableDelta::Update> patches = delta.patched;
    std::vector<std::string> keys(delta.updated.size());
    for (std::size_t at = 0; at < keys.size(); ++at) {
      keys[at] = KeyOf(delta.updated[at]);
      patches.push_back({keys[at], delta.updated[at]});
    }
    if (!patches.empty()) Patch(patches, /*all_at_once=*/true);
    shortfall_ = Step::Shortfall::kExpected;
    if (delta.updated.empty() || table_.placement.on_greenplum()) return;
    QueueRows(delta.updated, all_, InsertMissingSql);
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
    // A large transaction would otherwise scan the table once for each of its rounds.
    const bool is_repeated = removal_stretch_ == session_.stretch() && !table_.has_other_unique_index &&
                             (removals_ || surplus.size() >= kLeastRowsToCopy);
    if ((is_repeated || arrays.bytes() > kMostParameterBytes) && CanStow()) return RemoveCopiesLater(arrays, total);
    const bool has_index = finder_.HasIndexFor(surplus.size(), open_cursors_ > 0);
    removal_stretch_ = session_.stretch();
    removals_.reset();
    if (has_index) return Queue(DeleteCopiesByHashSql(table_), arrays, total);
    Plan(/*freely=*/true);
    if (table_.placement.spread == Placement::Spread::kReplicated) {
      // Its rows have no ctid, so all copies go and the rest come back.
      const HoldingSql& sql = Holding();
      ColumnArrays again = arrays;
      Queue(sql.hold, arrays, 0);
      Queue(sql.remove, again, total);
      QueuePlain(sql.put_back);
      QueuePlain(sql.clear);
    } else {
      Queue(DeleteCopiesSql(table_, surplus.size() <= kFewRows), arrays, total);
    }
    Plan(/*freely=*/false);
  }

  // Equal rows are interchangeable, so it is all the same whether they go before or after others have come.
  void RemoveCopiesLater(ColumnArrays& arrays, std::uint64_t total) {
    if (std::exchange(removal_stretch_, session_.stretch()) != session_.stretch() || !removals_) {
      const Stowage& stowage = removals_.emplace(session_, table_, arrays);
      copies_to_remove_ = std::make_shared<std::uint64_t>(0);
      // The planner has no statistics of either table, and a loop would take the product of their sizes.
      session_.Defer([step = StepOf(DeleteCopiesSql(stowage.table(), /*few_rows=*/false), 0),
                      clear = stowage.ClearStep(), copies = copies_to_remove_, &session = session_]() mutable {
        step.expected_rows = *copies;
        session.Queue({.query = {session.dialect().plan_freely}});
        session.Queue({.query = {"SET LOCAL enable_nestloop = off"}});
        session.Queue(std::move(step));
        session.Queue({.query = {"SET LOCAL enable_nestloop = on"}});
        session.Queue({.query = {session.dialect().plan_by_probing}});
        session.Queue(std::move(clear));
      });
    }
    removals_->Add(arrays);
    *copies_to_remove_ += total;
    if (table_.has_other_unique_index) session_.EndStretch();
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
  Upkeep& upkeep_;
  BoundTable table_;
  Places all_;
  std::unique_ptr<RowEncoder> encoder_;
  Step::Shortfall shortfall_ = Step::Shortfall::kDrift;
  bool plans_freely_ = false;
  int open_cursors_ = 0;
  RowFinder finder_{session_, table_};
  std::vector<std::string_view> cells_;
  std::string key_;
  std::optional<HoldingSql> holding_;
  std::map<SqlBuilder, std::string> sql_;
  // The copies that are to be removed when the session's stretch of this number ends, if the table had any in it.
  std::uint64_t removal_stretch_ = 0;
  std::optional<Stowage> removals_;
  std::shared_ptr<std::uint64_t> copies_to_remove_;
};

}  // namespace

std::unique_ptr<TableWriter> OpenTableWriter(Session& session, Upkeep& upkeep, const Layout& layout) {
  return std::make_unique<PostgresTableWriter>(session, upkeep, layout);
}

}  // namespace binlogsync::postgres
