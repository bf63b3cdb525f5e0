#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>

#include "common/model/cells.h"
#include "target/sql/bookkeeping.h"
#include "target/sql/entry_points.h"
#include "target/sql/shapes.h"
#include "target/sql/values.h"

namespace binlogsync::sql {
namespace {

// The table's own primary key, or else a unique index, if the rows have all its columns.
std::vector<Field> OwnKeyOf(const BoundTable& table) {
  std::vector<ActualIndex> indexes = table.actual.indexes;
  std::stable_partition(indexes.begin(), indexes.end(), std::mem_fn(&ActualIndex::is_primary));
  for (const ActualIndex& index : indexes) {
    std::vector<Field> key = table.written;
    std::erase_if(key, [&](const Field& field) { return std::ranges::count(index.columns, field.column.name) == 0; });
    if (index.is_unique && key.size() == index.columns.size()) return key;
  }
  throw Error(ErrorCode::kTargetConflict,
              fmt::format("the target table {} has no primary or unique key among the columns that are written",
                          table.actual.place.ToString()),
              "give it one, or write by plain inserts");
}

class SqlBulkLoader final : public BulkLoader {
 public:
  SqlBulkLoader(const Config& config, Connect connect, WriteMode mode) : session_(config, connect), mode_(mode) {}

  RowEncoder& Begin(const Layout& into, const std::string& kind, const std::string& receipt) override {
    const Dialect& dialect = session_.dialect();
    const Place place = session_.PlaceOf(into);
    RefuseSource(session_.Settled(), session_.config(), into, place, /*is_followed=*/false);
    source_ = into.source;
    table_.emplace(dialect, into, session_.Settled().Describe(place));
    // A copy job may fill any table, and a duplicate in it is a row to reject.
    if (!table_->has_unique_key) table_->has_users_unique_index = true;
    encoder_ = MakeRowEncoder(into, table_->columns);
    delete_ = nullptr;
    if (mode_ != WriteMode::kInsert) key_ = OwnKeyOf(*table_);
    if (mode_ == WriteMode::kUpsert) {
      write_ = Shared(dialect.Upsert(place, table_->written, key_));
    } else if (const auto replace =
                   mode_ == WriteMode::kReplace ? dialect.Replace(place, table_->written) : std::nullopt) {
      write_ = Shared(*replace);
    } else {
      write_ = Shared(dialect.Insert(place, table_->written));
      if (mode_ == WriteMode::kReplace)
        delete_ = Shared(Where(dialect, "DELETE FROM " + dialect.Qualified(place), key_));
    }
    books_.Claim(kind, receipt);
    session_.Settled();
    return *encoder_;
  }

  void Write(Rows rows) override {
    Queue(rows);
    session_.Send();
  }

  std::optional<Refusal> TryWrite(Rows rows) override {
    const Session::Savepoint savepoint = session_.Save();
    const bool had_users = std::exchange(table_->has_users_unique_index, true);
    Queue(rows);
    table_->has_users_unique_index = had_users;
    try {
      session_.Release(savepoint);
      return std::nullopt;
    } catch (const Error& error) {
      std::optional<Refusal> refusal = AsRefusal(error);
      if (!refusal) throw;
      session_.RollBackTo(savepoint);
      return refusal;
    }
  }

  void RecordAltered(std::span<const AlteredValue> altered) override { books_.RecordAltered(source_, altered); }

  void Commit() override {
    session_.Commit();
    session_.Settled();
  }

  void BuildIndexes(const Layout& table) override {
    BuildLayoutIndexes(session_.Settled(), table, session_.PlaceOf(table));
  }

  void Interrupt() override { session_.Interrupt(); }

 private:
  void Queue(Rows rows) {
    if (!delete_) return session_.Queue(write_, rows, table_->Explaining());
    // The last row for each key, and all rows whose key has a NULL.
    std::vector<std::string_view> last;
    std::vector<std::string_view> keyed;
    std::unordered_set<std::string> seen;
    std::vector<std::string_view> cells;
    for (; !rows.empty(); rows = rows.first(rows.size() - 1)) {
      const std::string_view row = rows.back();
      SplitCells(row, cells);
      std::string key;
      for (const Field& field : key_) key += cells[field.cell];
      const bool has_null =
          std::ranges::any_of(key_, [&](const Field& field) { return cells[field.cell] == kNullCell; });
      if (!has_null && !seen.insert(std::move(key)).second) continue;
      last.push_back(row);
      if (!has_null) keyed.push_back(row);
    }
    std::ranges::reverse(last);
    session_.Queue(delete_, keyed, table_->Explaining());
    session_.Queue(write_, last, table_->Explaining());
  }

  Session session_;
  Bookkeeping books_{session_};
  WriteMode mode_;
  TableName source_;
  std::optional<BoundTable> table_;
  std::unique_ptr<RowEncoder> encoder_;
  std::vector<Field> key_;
  std::shared_ptr<const Statement> delete_;
  std::shared_ptr<const Statement> write_;
};

}  // namespace

std::unique_ptr<BulkLoader> OpenSqlBulkLoader(const Config& config, Connect connect, WriteMode mode) {
  return std::make_unique<SqlBulkLoader>(config, connect, mode);
}

}  // namespace binlogsync::sql
