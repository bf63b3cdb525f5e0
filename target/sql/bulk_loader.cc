#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>

#include "common/model/cells.h"
#include "target/sql/bookkeeping.h"
#include "target/sql/entry_points.h"
#include "target/sql/shapes.h"
#include "target/sql/values.h"
#include "target/sql_list.h"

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

// Has values encoded whole, for the server to round.
void LeaveRoundingToServer(const Dialect& dialect, const Layout& layout, ActualTable& table) {
  for (const LayoutColumn& column : layout.columns) {
    const ActualColumn* found = FindColumn(dialect, table, column);
    if (found == nullptr) continue;
    ActualColumn& target = table.columns[found - table.columns.data()];
    const ColumnType from = column.source.type;
    const bool is_whole = from == ColumnType::kInteger || from == ColumnType::kBit || from == ColumnType::kYear;
    target.scale.reset();
    if (target.form == Form::kDate && from != ColumnType::kDate) target.form = Form::kDateTime;
    if (target.form <= Form::kUnsigned && !is_whole && !target.type.starts_with("bit")) target.form = Form::kDecimal;
  }
}

// Says what MySQL's collations overlook in unique columns, so that keys which would merge are refused.
void NoteLooseKeys(const Dialect& dialect, const Layout& layout, ActualTable& table) {
  for (const std::uint32_t place : layout.key) {
    const Column& source = layout.columns[place].source;
    const ActualColumn* found = FindColumn(dialect, table, layout.columns[place]);
    const bool is_known =
        !source.collation.empty() || source.type == ColumnType::kBinary || source.type == ColumnType::kVarbinary;
    if (found == nullptr || found->charset.empty() || !is_known) continue;
    ActualColumn& target = table.columns[found - table.columns.data()];
    const auto has_it = [&target](const ActualIndex& index) {
      return index.is_unique && std::ranges::count(index.columns, target.name) != 0;
    };
    if (std::ranges::none_of(table.indexes, has_it)) continue;
    target.ignores_case = target.collation.ends_with("_ci");
    target.ignores_trailing_spaces =
        target.collation.find("0900") == std::string::npos && target.collation.find("nopad") == std::string::npos;
  }
}

// ON DUPLICATE KEY UPDATE would change whichever row any unique index finds. It can fail a row only by an error in an
// expression, so a sum overflows where the row that was found has another key.
Statement UpsertByKeyAlone(const Dialect& dialect, const Place& place, Fields fields, Fields key) {
  constexpr std::string_view kUpdate = " KEY UPDATE ";
  Statement upsert = dialect.Upsert(place, fields, key);
  const auto is_same = [&](const Field& field) {
    return fmt::format("{}.{} = {}", dialect.Qualified(place), dialect.Quote(field.column.name),
                       dialect.NewValue(field.column));
  };
  upsert.tail.resize(upsert.tail.find(kUpdate) + kUpdate.size());
  upsert.tail += fmt::format("{0} = IF(~0 + (({1}) IS NOT TRUE), {2}, {2})", dialect.Quote(key[0].column.name),
                             Listed(key, is_same, " AND "), dialect.NewValue(key[0].column));
  for (const Field& field : fields) {
    if (field.cell == key[0].cell) continue;
    upsert.tail += fmt::format(", {} = {}", dialect.Quote(field.column.name), dialect.NewValue(field.column));
  }
  return upsert;
}

class SqlBulkLoader final : public BulkLoader {
 public:
  SqlBulkLoader(const Config& config, Connect connect, WriteMode mode) : session_(config, connect), mode_(mode) {}

  RowEncoder& Begin(const Layout& into, const std::string& kind, const std::string& receipt) override {
    const Dialect& dialect = session_.dialect();
    const Place place = session_.PlaceOf(into);
    RefuseSource(session_.Settled(), session_.config(), into, place, /*is_followed=*/false);
    source_ = into.source;
    ActualTable actual = session_.Settled().Describe(place);
    const bool is_plain = session_.Settled().writes_as_plain_sql();
    if (is_plain) LeaveRoundingToServer(dialect, into, actual);
    if (!is_plain && mode_ != WriteMode::kInsert) NoteLooseKeys(dialect, into, actual);
    table_.emplace(dialect, into, std::move(actual));
    // A copy job may fill any table, and a duplicate in it is a row to reject.
    if (!table_->has_unique_key) table_->has_users_unique_index = true;
    encoder_ = MakeRowEncoder(into, table_->columns);
    delete_ = nullptr;
    if (mode_ != WriteMode::kInsert) key_ = OwnKeyOf(*table_);
    guards_key_ = mode_ == WriteMode::kUpsert && !is_plain && !dialect.NewValue(key_[0].column).empty() &&
                  std::ranges::count(table_->actual.indexes, true, &ActualIndex::is_unique) > 1;
    if (guards_key_) {
      write_ = Shared(UpsertByKeyAlone(dialect, place, table_->written, key_));
    } else if (mode_ == WriteMode::kUpsert) {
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
      // The overflow of UpsertByKeyAlone.
      if (guards_key_ && refusal->cause.find("BIGINT UNSIGNED value") != std::string::npos) {
        return Refusal{"a row with another key has the same value in a unique index", true};
      }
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
  bool guards_key_ = false;
  std::shared_ptr<const Statement> delete_;
  std::shared_ptr<const Statement> write_;
};

}  // namespace

std::unique_ptr<BulkLoader> OpenSqlBulkLoader(const Config& config, Connect connect, WriteMode mode) {
  return std::make_unique<SqlBulkLoader>(config, connect, mode);
}

}  // namespace binlogsync::sql
