#include "target/sql/bookkeeping.h"

#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>

#include "common/model/cells.h"
#include "common/model/random_name.h"
#include "common/service/failpoint.h"
#include "target/sql/values.h"

namespace binlogsync::sql {
namespace {

constexpr std::int64_t kFormat = 1;

Column Word(const char* name, std::uint32_t length = 32) {
  return {
      .name = name, .type = ColumnType::kVarchar, .length = length, .charset = "utf8mb4", .collation = "utf8mb4_bin"};
}

Column Prose(const char* name) {
  Column column = Word(name, UINT32_MAX);
  column.type = ColumnType::kText;
  return column;
}

Column Pipeline() { return Word("pipeline", 100); }
Column Blob(const char* name) { return {.name = name, .type = ColumnType::kBlob, .length = UINT32_MAX}; }
Column Number(const char* name) { return {.name = name, .length = 8}; }

[[noreturn]] void ThrowSuperseded() {
  throw Error(ErrorCode::kSuperseded, "another loader has written this pipeline's state in the target");
}

// Runs `make` unless `is_made`, which another process may bring about at any moment.
void MakeOnce(const std::function<bool()>& is_made, const std::function<void()>& make) {
  try {
    if (!is_made()) make();
  } catch (const DriverError& error) {
    if (IsTransient(error.code()) || !is_made()) throw;
  }
}

}  // namespace

void Write::QueueIn(Session& session, Sequel sequel) const {
  session.Queue(statement, std::vector<std::string_view>(rows.begin(), rows.end()), std::move(sequel));
}

std::uint64_t Write::RunOn(Driver& driver) const {
  return driver.Prepare(statement, std::vector<std::string_view>(rows.begin(), rows.end()))();
}

Sequel Conditional() {
  return {[](std::uint64_t rows, Driver& /*driver*/, metrics::Tally& /*tally*/) {
            if (rows == 0) ThrowSuperseded();
          },
          [](const DriverError& error) {
            if (error.fault() == DriverError::Fault::kDuplicate) ThrowSuperseded();
          }};
}

void RunScript(Driver& driver, const Dialect::Script& script) {
  for (const std::string& statement : script) {
    driver.Run(statement);
    failpoint::Pass("loader.after_statement");
  }
}

void EnsureSchema(Driver& driver, const std::string& name) {
  MakeOnce([&] { return driver.HasSchema(name); }, [&] { RunScript(driver, driver.dialect().CreateSchema(name)); });
}

BookTable::BookTable(const Session& session, std::string name, std::uint32_t key_size,
                     const std::vector<Column>& columns)
    : dialect_(session.dialect()),
      layout_{{std::string(kBookkeepingSchema), name}, std::string(kBookkeepingSchema), std::move(name)},
      definition_{session.PlaceOf(layout_)} {
  for (std::uint32_t place = 0; place < columns.size(); ++place) {
    layout_.columns.push_back({columns[place].name, columns[place], place});
    if (place < key_size) layout_.key.push_back(place);
    definition_.columns.push_back(DeclaredColumn(dialect_, layout_, place));
  }
  ActualIndex key =
      dialect_.PlanIndex(std::span(definition_.columns).first(key_size), /*is_key=*/true, /*may_be_primary=*/true)
          .value();
  key.name = dialect_.ObjectName(fmt::format("{}{}_key", kOwnPrefix, layout_.name));
  definition_.indexes = {std::move(key)};
  encoder_ = MakeRowEncoder(layout_, definition_.columns);
}

std::uint32_t BookTable::PlaceOf(std::string_view name) const {
  return std::ranges::find(layout_.columns, name, &LayoutColumn::name)->source_place;
}

std::vector<Field> BookTable::Spread(const Values& values, std::vector<Value>& row) const {
  row.resize(layout_.columns.size());
  std::vector<Field> fields;
  for (const auto& [name, value] : values) {
    const std::uint32_t place = PlaceOf(name);
    row[place] = value;
    fields.push_back({definition_.columns[place], place});
  }
  return fields;
}

std::string BookTable::Encoded(const std::vector<Value>& row) const {
  std::string cells;
  encoder_->EncodeRow(row, cells, nullptr);
  return cells;
}

Write BookTable::Insert(const std::vector<std::vector<Value>>& rows) const {
  std::vector<Field> fields;
  for (const LayoutColumn& column : layout_.columns) {
    fields.push_back({definition_.columns[column.source_place], column.source_place});
  }
  Write write{Shared(dialect_.Insert(definition_.place, fields))};
  for (const std::vector<Value>& row : rows) write.rows.push_back(Encoded(row));
  return write;
}

Write BookTable::Update(const Values& set, const Values& by) const {
  std::vector<Value> after;
  std::vector<Value> before;
  const std::vector<Field> set_fields = Spread(set, after);
  std::vector<Field> by_fields = Spread(by, before);
  for (Field& field : by_fields) field.cell += after.size();
  return {Shared(UpdateStatement(dialect_, definition_.place, set_fields, by_fields)),
          {Encoded(after) + Encoded(before)}};
}

Write BookTable::Delete(const Values& by) const {
  std::vector<Value> row;
  const std::vector<Field> fields = Spread(by, row);
  return {Shared(Where(dialect_, "DELETE FROM " + dialect_.Qualified(definition_.place), fields)), {Encoded(row)}};
}

std::vector<std::vector<std::string>> BookTable::Select(Driver& driver, const std::vector<std::string_view>& names,
                                                        const Values& by) const {
  std::vector<ActualColumn> columns;
  columns.reserve(names.size());
  for (const std::string_view name : names) columns.push_back(definition_.columns[PlaceOf(name)]);
  std::vector<Value> row;
  const std::vector<Field> fields = Spread(by, row);
  const std::string cells = Encoded(row);
  std::vector<std::vector<std::string>> rows;
  driver.Select(Where(dialect_, SelectFrom(dialect_, definition_.place, columns), fields),
                std::vector<std::string_view>(by.empty() ? 0 : 1, cells), columns, [&](std::string_view found) {
                  std::vector<std::string>& texts = rows.emplace_back();
                  for (const ActualColumn& column : columns) {
                    const std::string_view bytes = CellBytes(TakeCell(found));
                    texts.push_back(bytes.empty() || column.form == Form::kBytes ? std::string(bytes)
                                                                                 : Printed(column.form, bytes));
                  }
                });
  return rows;
}

// Rows are found by hashes, since databases differ in how long a key may be and in which texts they hold equal.
Bookkeeping::Bookkeeping(Session& session)
    : session_(session),
      format_(session, "target_format", 1, {Number("version")}),
      checkpoint_(session, "checkpoint", 1, {Pipeline(), Number("revision"), Blob("body")}),
      records_(session, "target_records", 2,
               {Word("kind_id"), Word("name_id"), Pipeline(), Word("kind", 300), Blob("name"), Blob("body")}),
      altered_values_(session, "altered_values", 2,
                      {Word("table_id"), Word("id"), Pipeline(), Word("table_name", 200), Prose("key"),
                       Word("column_name", 64), Blob("bytes")}),
      rejected_rows_(session, "rejected_rows", 2,
                     {Pipeline(),
                      Word("id"),
                      Word("table_id"),
                      Word("source_database", 64),
                      Word("source_table", 128),
                      Prose("key"),
                      Prose("position"),
                      Prose("cause"),
                      Prose("contents"),
                      Blob("stored"),
                      {.name = "rejected_at", .type = ColumnType::kDateTime, .scale = 6}}),
      locks_(session, "locks", 1, {Word("name", 64)}) {}

bool Bookkeeping::Exists() { return session_.Settled().Describe(format_.definition().place).exists(); }

void Bookkeeping::Prepare() {
  Driver& driver = session_.Settled();
  if (!Exists() || format_.Select(driver, {"version"}, {}).empty()) Create(driver);
  for (const std::vector<std::string>& row : format_.Select(driver, {"version"}, {})) {
    if (std::stoll(row[0]) <= kFormat) continue;
    throw Error(ErrorCode::kNewerFormat,
                fmt::format("the target's bookkeeping has format {}, and this release reads up to {}", row[0], kFormat),
                "upgrade binlogsync");
  }
}

// The version comes last, so a creation that was cut short is taken up again.
void Bookkeeping::Create(Driver& driver) {
  const Config& config = session_.config();
  // A job's tables are checked one by one, since it may copy within a database.
  const bool renames = config.target.files.is_job || std::ranges::any_of(config.tables, [](const auto& table) {
                         return !table.second.target_name.empty();
                       });
  for (const std::string& database : renames ? std::vector<std::string>() : config.source.selection.databases) {
    const Layout any = MapTable(config, {.name = {database, "*"}});
    RefuseSource(driver, config, any, session_.PlaceOf(any), /*is_followed=*/false);
  }
  EnsureSchema(driver, format_.definition().place.schema);
  for (const BookTable* table : {&checkpoint_, &records_, &altered_values_, &rejected_rows_, &locks_, &format_}) {
    if (table == &locks_ && driver.dialect().traits().row_lock_clause.empty()) continue;
    const ActualTable& wanted = table->definition();
    MakeOnce([&] { return driver.Describe(wanted.place).exists(); },
             [&] { RunScript(driver, driver.dialect().CreateTable(wanted)); });
    const Edit add_key{.kind = Edit::Kind::kAddIndex, .index = wanted.indexes[0]};
    MakeOnce([&] { return !driver.Describe(wanted.place).indexes.empty(); },
             [&] {
               RunScript(driver, driver.dialect().AlterTable(wanted.place, {&add_key, 1}));
             });
  }
  MakeOnce([&] { return !format_.Select(driver, {"version"}, {}).empty(); },
           [&] { format_.Insert({{Value::Integer(kFormat)}}).RunOn(driver); });
}

std::string Bookkeeping::IdOf(std::initializer_list<std::string_view> parts) const {
  std::string joined;
  AppendSized(joined, session_.config().name);
  for (const std::string_view part : parts) AppendSized(joined, part);
  const XXH128_hash_t hash = XXH3_128bits(joined.data(), joined.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

std::map<std::string, std::string> Bookkeeping::Load(Driver& driver, const std::string& kind) const {
  std::map<std::string, std::string> records;
  for (std::vector<std::string>& row :
       records_.Select(driver, {"name", "body"}, {{"kind_id", Value::Text(IdOf({kind}))}})) {
    records.emplace(std::move(row[0]), std::move(row[1]));
  }
  return records;
}

std::optional<std::string> Bookkeeping::Find(const std::string& kind, const std::string& name) {
  const auto rows = records_.Select(session_.Settled(), {"body"},
                                    {{"kind_id", Value::Text(IdOf({kind}))}, {"name_id", Value::Text(IdOf({name}))}});
  return rows.empty() ? std::nullopt : std::optional(rows[0][0]);
}

std::optional<std::string> Bookkeeping::FindInAnyPipeline(const std::string& kind, const std::string& name) {
  for (std::vector<std::string>& row :
       records_.Select(session_.Settled(), {"name", "body"}, {{"kind", Value::Text(kind)}})) {
    if (row[0] == name) return std::move(row[1]);
  }
  return std::nullopt;
}

Write Bookkeeping::Adding(const std::string& kind, const std::map<std::string, std::string>& records) const {
  const std::string kind_id = IdOf({kind});
  std::vector<std::string> ids;
  ids.reserve(records.size());
  std::vector<std::vector<Value>> rows;
  rows.reserve(records.size());
  for (const auto& [name, body] : records) {
    rows.push_back({Value::Text(kind_id), Value::Text(ids.emplace_back(IdOf({name}))), pipeline(), Value::Text(kind),
                    Value::Bytes(name), Value::Bytes(body)});
  }
  return records_.Insert(rows);
}

Write Bookkeeping::Erasing(const std::string& kind, const std::string& name) const {
  return records_.Delete({{"kind_id", Value::Text(IdOf({kind}))}, {"name_id", Value::Text(IdOf({name}))}});
}

Write Bookkeeping::Reclassing(const std::string& from_kind, const std::string& to_kind) const {
  return records_.Update({{"kind_id", Value::Text(IdOf({to_kind}))}, {"kind", Value::Text(to_kind)}},
                         {{"kind_id", Value::Text(IdOf({from_kind}))}});
}

void Bookkeeping::Put(const std::string& kind, const std::string& name, const std::string& body) {
  Erase(kind, name);
  Adding(kind, {{name, body}}).QueueIn(session_, Conditional());
}

void Bookkeeping::EraseAll(const std::string& kind) {
  records_.Delete({{"kind_id", Value::Text(IdOf({kind}))}}).QueueIn(session_);
}

void Bookkeeping::Claim(const std::string& kind, const std::string& name) {
  Adding(kind, {{name, ""}}).QueueIn(session_, Conditional());
}

void Bookkeeping::RecordAltered(const TableName& table, std::span<const AlteredValue> altered) {
  const std::string table_id = IdOf({table.database, table.table});
  const std::string name = table.ToString();
  std::vector<std::string> ids;
  ids.reserve(altered.size());
  std::vector<std::vector<Value>> rows;
  for (const AlteredValue& value : altered) {
    rows.push_back({Value::Text(table_id), Value::Text(ids.emplace_back(RandomName())), pipeline(), Value::Text(name),
                    Value::Text(value.key), Value::Text(value.column), Value::Bytes(value.original)});
  }
  altered_values_.Insert(rows).QueueIn(session_);
}

void Bookkeeping::ForgetAltered(const TableName& table) {
  altered_values_.Delete({{"table_id", Value::Text(IdOf({table.database, table.table}))}}).QueueIn(session_);
}

std::optional<std::string> Bookkeeping::LoadCheckpoint() {
  const auto rows = checkpoint_.Select(session_.Settled(), {"revision", "body"}, {{"pipeline", pipeline()}});
  revision_ = rows.empty() ? 0 : std::stoll(rows[0][0]);
  return rows.empty() ? std::nullopt : std::optional(rows[0][1]);
}

void Bookkeeping::PutCheckpoint(const std::string& body) {
  const Value was = Value::Integer(revision_++);
  const Value now = Value::Integer(revision_);
  const Write write = revision_ == 1 ? checkpoint_.Insert({{pipeline(), now, Value::Bytes(body)}})
                                     : checkpoint_.Update({{"revision", now}, {"body", Value::Bytes(body)}},
                                                          {{"pipeline", pipeline()}, {"revision", was}});
  write.QueueIn(session_, Conditional());
}

PipelineLock::PipelineLock(const Session& session, const Bookkeeping& books, std::string_view purpose)
    : session_(session),
      books_(books),
      name_(std::string(kOwnPrefix) + books.IdOf({books.locks().definition().place.schema, purpose})),
      is_row_(!session.dialect().traits().row_lock_clause.empty()) {}

bool PipelineLock::Try(Driver& driver) {
  if (!is_held_) is_held_ = is_row_ ? TryRow() : driver.TryLock(name_);
  return is_held_;
}

bool PipelineLock::TryRow() {
  const BookTable& locks = books_.locks();
  if (!holder_) {
    holder_ = session_.ConnectAgain();
    MakeOnce(
        [&] {
          return !locks.Select(*holder_, {"name"}, {{"name", Value::Text(name_)}}).empty();
        },
        [&] { locks.Insert({{Value::Text(name_)}}).RunOn(*holder_); });
  }
  const Dialect& dialect = session_.dialect();
  holder_->Begin();
  try {
    holder_->Run(fmt::format("SELECT 1 FROM {} WHERE {} = '{}' {}", dialect.Qualified(locks.definition().place),
                             dialect.Quote(locks.definition().columns[0].name), name_,
                             dialect.traits().row_lock_clause));
    return true;
  } catch (const DriverError& error) {
    if (error.fault() != DriverError::Fault::kLocked) throw;
    holder_->Rollback();
    return false;
  }
}

void PipelineLock::Release(Driver& driver) {
  if (std::exchange(is_held_, false)) is_row_ ? holder_->Rollback() : driver.Unlock(name_);
}

bool PipelineLock::IsHeldByOther(Driver& driver) {
  if (is_held_) return false;
  if (!is_row_) return driver.IsLocked(name_);
  const bool is_free = Try(driver);
  Release(driver);
  return !is_free;
}

}  // namespace binlogsync::sql
