#include "target/postgres/bookkeeping.h"

#include <fmt/core.h>

#include "common/model/cells.h"
#include "common/postgres/bookkeeping_lock.h"
#include "target/postgres/reject_store.h"
#include "target/postgres/row_buffers.h"
#include "target/target.h"

namespace binlogsync::postgres {
namespace {

constexpr int kTargetFormat = 1;

bool HasBookkeeping(Connection& connection) {
  return connection.Run("SELECT FROM pg_tables WHERE schemaname = 'binlogsync' AND tablename = 'target_format'")
             .rows() > 0;
}

}  // namespace

Connection ConnectToTarget(const Config& config) {
  Connection connection(config.target.connection, Role::kTarget);
  if (const std::string encoding = connection.ServerParameter("server_encoding");
      encoding != "UTF8" && encoding != "SQL_ASCII") {
    throw Error(ErrorCode::kTargetRefused,
                fmt::format("the target database is in {}, which cannot hold all text", encoding),
                "use a database made with ENCODING 'UTF8'");
  }
  // Each is set only where the server has it. The last makes the server notice a killed loader within a statement.
  connection.Execute(
      fmt::format("SELECT set_config(name, wanted, false) FROM pg_settings JOIN (VALUES {}, "
                  "('plan_cache_mode', 'force_custom_plan'), ('work_mem', '64MB'), ('maintenance_work_mem', '256MB'), "
                  "('idle_in_transaction_session_timeout', '0'), ('idle_session_timeout', '0'), "
                  "('client_connection_check_interval', '1s')) s(name, wanted) USING (name)",
                  DialectOf(connection).settings));
  for (const std::string& statement : config.target.session_sql) connection.Execute(statement);
  return connection;
}

std::string LoaderLock(const std::string& pipeline) { return "binlogsync loader " + pipeline; }

void PrepareBookkeeping(Connection& connection) {
  if (!HasBookkeeping(connection)) {
    BeginCreatingBookkeeping(connection);
    if (!HasBookkeeping(connection)) {
      EnsureSchema(connection, std::string(kBookkeepingSchema));
      connection.Execute(fmt::format("{} INSERT INTO binlogsync.target_format VALUES ({})",
                                     DialectOf(connection).create_bookkeeping, kTargetFormat));
      CreateRejectedRows(connection);
    }
    connection.Execute("COMMIT");
  }
  const std::int64_t version = connection.Run("SELECT max(version) FROM binlogsync.target_format").Integer(0, 0);
  if (version > kTargetFormat) {
    throw Error(
        ErrorCode::kNewerFormat,
        fmt::format("the target's bookkeeping has format {}, and this release reads up to {}", version, kTargetFormat),
        "upgrade binlogsync");
  }
}

void EnsureSchema(Connection& connection, const std::string& name) {
  if (connection.Run("SELECT FROM pg_namespace WHERE nspname = $1", {name}).rows() == 0) {
    connection.Execute("CREATE SCHEMA " + QuoteName(name));
  }
}

Step RecordStep(const char* sql, const std::string& pipeline, const std::string& kind, const std::string& name,
                std::string body) {
  Step step{.query = {sql, {pipeline, kind, name}}, .expected_rows = 1, .shortfall = Step::Shortfall::kSuperseded};
  step.buffers.push_back(std::move(body));
  step.BindBuffers();
  return step;
}

Step AlteredValuesStep(const std::string& pipeline, const TableName& table, std::span<const AlteredValue> altered) {
  ColumnArrays arrays({kTextWire, kTextWire, kByteaWire});
  for (const AlteredValue& value : altered) {
    std::string row;
    AppendCell(row, value.key);
    AppendCell(row, value.column);
    AppendCell(row, value.original);
    arrays.Add(row);
  }
  Step step{.query = {"INSERT INTO binlogsync.altered_values (pipeline, table_name, key, column_name, bytes) "
                      "SELECT $1::text, $2::text, * FROM unnest($3::text[], $4::text[], $5::bytea[])",
                      {pipeline, table.ToString()}},
            .buffers = arrays.Take()};
  step.BindBuffers();
  return step;
}

}  // namespace binlogsync::postgres
