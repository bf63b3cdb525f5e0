#include "target/odbc/driver.h"

#include <algorithm>

#include "target/odbc/parameters.h"
#include "target/odbc/session.h"
#include "target/sql/same_server.h"

namespace binlogsync::odbc {
namespace {

constexpr std::size_t kMostSets = 4096;
// For one chunk of rows, where nothing else would end a wait for a lock.
constexpr std::chrono::minutes kChunkTimeLimit{10};

struct CopiedRows {
  explicit CopiedRows(sql::Rows rows) {
    std::size_t size = 0;
    for (const std::string_view row : rows) size += row.size();
    bytes.reserve(size);
    views.reserve(rows.size());
    for (const std::string_view row : rows) {
      bytes.append(row);
      views.push_back(std::string_view(bytes).substr(bytes.size() - row.size()));
    }
  }

  std::string bytes;
  std::vector<std::string_view> views;
};

void AddIndexPart(sql::ActualTable& table, const std::string& index, const std::string& column, bool is_unique,
                  bool is_primary) {
  if (table.indexes.empty() || table.indexes.back().name != index) {
    table.indexes.push_back({.name = index, .is_unique = is_unique, .is_primary = is_primary});
  }
  const bool is_column = std::ranges::count(table.columns, column, &sql::ActualColumn::name) != 0;
  table.indexes.back().columns.push_back(is_column ? column : "");
}

[[noreturn]] void ThrowRowsLeftOut() {
  throw sql::DriverError(ErrorCode::kTargetRefused, sql::DriverError::Fault::kRow,
                         "target: the ODBC driver did not write every row, and gave no reason");
}

class OdbcDriver final : public sql::Driver {
 public:
  explicit OdbcDriver(const Config& config)
      : config_(config), session_(config), connection_(session_.connection()), manners_(session_.dialect().manners()) {
    if (!manners_.home_query.empty()) home_ = connection_.Ask(manners_.home_query);
  }

  [[nodiscard]] const sql::Dialect& dialect() const override { return session_.dialect(); }
  [[nodiscard]] std::string home() const override { return home_; }
  // The PostgreSQL target has tables of the same names and other shapes in the plain one.
  [[nodiscard]] std::string own_schema_suffix() const override { return "_odbc"; }

  void Begin() override { connection_.Begin(); }
  void BeginSnapshot() override {
    connection_.Begin();
    connection_.Run("SET TRANSACTION ISOLATION LEVEL " + manners_.snapshot_level);
  }
  void Commit() override { connection_.End(SQL_COMMIT); }
  void Rollback() override { connection_.End(SQL_ROLLBACK); }
  Target::TextRows Run(const std::string& sql) override { return connection_.Run(sql); }

  Job Prepare(std::shared_ptr<const sql::Statement> statement, sql::Rows rows) override {
    return [this, statement, copied = std::make_shared<CopiedRows>(rows)] { return Write(*statement, copied->views); };
  }

  void Select(const sql::Statement& query, sql::Rows values, std::span<const sql::ActualColumn> columns,
              const std::function<void(std::string_view)>& visit) override {
    Parameters parameters(query, manners_, values);
    parameters.TakeAll();
    Command command(connection_, !values.empty());
    command.Bind(parameters.AsParts(), 1);
    command.Execute(query.Text(std::max<std::size_t>(values.size(), 1)));
    std::string scratch;
    for (std::string row; command.Fetch(); row.clear()) {
      for (std::size_t field = 0; field < columns.size(); ++field) {
        AppendField(command, field, columns[field], manners_, scratch, row);
      }
      visit(row);
    }
  }

  bool HasSchema(const std::string& name) override { return !connection_.Run(manners_.schema_query, {name}).empty(); }

  sql::ActualTable Describe(const sql::Place& place) override {
    sql::ActualTable table{.place = place};
    const std::vector<std::string> names{place.schema, place.name};
    for (const auto& row : connection_.Run(manners_.columns_query, names)) {
      const auto field = [&row](std::size_t at) { return row.at(at).value_or(""); };
      const std::string type =
          row.size() == 5 ? field(4) : Spelled({field(4), field(5), field(6), field(7), field(8) == "1"});
      sql::ActualColumn& column = table.columns.emplace_back(session_.dialect().Interpret(type, field(3)));
      column.name = field(0);
      column.not_null = field(1) == "1";
      column.is_generated = field(2) == "1";
    }
    if (!table.exists()) return table;
    table.is_view = !connection_.Run(manners_.view_query, names).empty();
    if (table.is_view) return table;
    table.is_transactional =
        manners_.no_rollback_query.empty() || connection_.Run(manners_.no_rollback_query, names).empty();
    table.foreign_key = connection_.Ask(manners_.foreign_key_query, names);
    DescribeIndexes(table);
    return table;
  }

  std::vector<std::string> Triggers(const sql::Place& place) override { return session_.Triggers(place); }

  bool TryLock(const std::string& name) override { return session_.TryLock(name); }
  void Unlock(const std::string& name) override { session_.Unlock(name); }
  bool IsLocked(const std::string& name) override { return session_.IsLocked(name); }

  bool IsSource() override {
    if (!is_source_) {
      is_source_ = LowerName(connection_.InfoText(SQL_DBMS_NAME)).starts_with("mariadb") &&
                   sql::IsConnectedTo(*this, config_.source.address);
    }
    return *is_source_;
  }

  void Interrupt() override { connection_.Interrupt(); }

 private:
  std::uint64_t Write(const sql::Statement& statement, sql::Rows rows) {
    // No driver here runs an array of conditions in one go.
    const bool is_condition = std::ranges::all_of(statement.parameters, &sql::Parameter::is_compared);
    const bool as_parts = !statement.separator.empty() && (is_condition || manners_.prefers_long_statements);
    const sql::Traits& traits = dialect().traits();
    const std::size_t most_parts = std::clamp<std::size_t>(
        traits.most_parameters / std::max<std::size_t>(statement.parameters.size(), 1), 1, traits.most_matched_rows);

    Parameters parameters(statement, manners_, rows);
    std::optional<Command> command;
    std::size_t prepared_for = 0;
    std::uint64_t found = 0;
    std::size_t done = 0;
    bool is_counted = true;
    while (const std::size_t taken = parameters.Advance(as_parts ? most_parts : kMostSets)) {
      // A driver may settle how it runs a statement by the first array that it gets.
      const std::size_t shape = as_parts ? taken : std::min<std::size_t>(taken, 2);
      if (std::exchange(prepared_for, shape) != shape) {
        command.emplace(connection_, true);
        if (!session_.sees_server_at_work()) command->LimitTime(kChunkTimeLimit);
        command->Prepare(statement.Text(as_parts ? taken : 1));
      }
      command->Bind(as_parts ? parameters.AsParts() : parameters.AsSets(), as_parts ? 1 : taken);
      std::uint64_t count = command->Execute();
      is_counted = is_counted && command->has_counted();
      if (manners_.counts_every_row && (!is_counted || (statement.adds_to && count < taken))) ThrowRowsLeftOut();
      if (manners_.counts_every_row && count == 0 && !as_parts && taken > 1) {
        // Either no row was found or the UPDATE failed, and only a row on its own gets the error.
        command.reset();
        prepared_for = 0;
        for (const std::string_view& row : rows.subspan(done, taken)) count += Write(statement, {&row, 1});
      }
      done += taken;
      found += count;
    }
    command.reset();
    const bool is_short = statement.adds_to && statement.tail.empty() && is_counted && found < rows.size();
    if (is_short && !MayDivertRows(*statement.adds_to)) ThrowRowsLeftOut();
    return found;
  }

  bool MayDivertRows(const sql::Place& place) {
    return manners_.triggers_query.empty() ||
           !connection_.Run(manners_.triggers_query, {place.schema, place.name}).empty();
  }

  void DescribeIndexes(sql::ActualTable& table) {
    if (!manners_.indexes_query.empty()) {
      for (const auto& row : connection_.Run(manners_.indexes_query, {table.place.schema, table.place.name})) {
        AddIndexPart(table, row.at(0).value_or(""), row.at(1).value_or(""), row.at(2) == "1", row.at(3) == "1");
      }
      return;
    }
    enum { kNonUnique = 3, kIndexName = 5, kColumnName = 8, kFilter = 12 };
    Command command(connection_, false);
    command.ListIndexes(table.place);
    for (const auto& row : command.FetchText()) {
      if (!row.at(kIndexName)) continue;  // A row about the table itself.
      const bool is_unique = row.at(kNonUnique) == "0" && row.at(kFilter).value_or("").empty();
      AddIndexPart(table, row.at(kIndexName).value_or(""), row.at(kColumnName).value_or(""), is_unique, false);
    }
  }

  const Config& config_;
  Session session_;
  Connection& connection_;
  const Manners& manners_;
  std::string home_;
  std::optional<bool> is_source_;
};

}  // namespace

std::unique_ptr<sql::Driver> ConnectDriver(const Config& config) { return std::make_unique<OdbcDriver>(config); }

}  // namespace binlogsync::odbc
