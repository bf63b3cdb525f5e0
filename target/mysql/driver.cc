#include "target/mysql/driver.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/model/cells.h"
#include "target/mysql/catalog.h"
#include "target/mysql/dialect.h"
#include "target/mysql/errors.h"
#include "target/mysql/own_zone.h"
#include "target/mysql/plain_sql.h"
#include "target/mysql/sender.h"
#include "target/sql/same_server.h"
#include "target/sql/values.h"

namespace binlogsync::mysql {
namespace {

// What the outcome of a request means, as Driver::Job and Traits::upsert_counts_inserts ask.
std::uint64_t RowsOf(const sql::Statement& statement, const Request& request, const Sender::Outcome& outcome) {
  if (statement.head.starts_with("UPDATE")) return outcome.counts.empty() ? outcome.affected_rows : outcome.counts[0];
  if (statement.tail.find(kOnDuplicate) == std::string::npos) return outcome.affected_rows;
  // A new row counts once, a changed one twice, and one that was as it should be not at all.
  if (request.rows == 1 || outcome.counts.size() < 2) return outcome.affected_rows == 1 ? 1 : 0;
  return outcome.affected_rows - std::min(outcome.affected_rows, 2 * outcome.counts[1]);
}

class MysqlDriver final : public sql::Driver {
 public:
  explicit MysqlDriver(const Config& config)
      : config_(config), connection_(config.target.address), dialect_(ReadServerFacts(connection_)) {
    SetUpSession();
  }

  [[nodiscard]] const sql::Dialect& dialect() const override { return dialect_; }
  [[nodiscard]] std::string home() const override { return dialect_.ObjectName(config_.target.database); }

  void Begin() override { Run("BEGIN"); }
  void BeginSnapshot() override {
    Run("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ");
    Begin();
  }
  void Commit() override { Run("COMMIT"); }
  void Rollback() override { Run("ROLLBACK"); }

  Target::TextRows Run(const std::string& sql) override {
    return OnTarget([&] { return connection_.Query(sql); });
  }

  Job Prepare(std::shared_ptr<const sql::Statement> statement, sql::Rows rows) override {
    std::vector<Request> planned = PlanRequests(*statement, rows, packet_bytes_);
    return [this, of = std::move(statement), requests = std::move(planned)] {
      const bool stores = !of->head.starts_with("DELETE");
      std::uint64_t total = 0;
      for (const Request& request : requests) {
        if (!request.refusal.empty()) {
          throw sql::DriverError(
              ErrorCode::kTargetRefused, sql::DriverError::Fault::kRow, "target: " + request.refusal,
              request.refusal.find("max_allowed_packet") == std::string::npos ? "" : "raise that in the target");
        }
        total += RowsOf(*of, request, OnTarget([&] { return sender_.Send(request, stores, packet_bytes_); }));
      }
      return total;
    };
  }

  void Select(const sql::Statement& query, sql::Rows values, std::span<const sql::ActualColumn> columns,
              const std::function<void(std::string_view)>& visit) override {
    std::string row;
    OnTarget([&] {
      connection_.Stream(WithLiterals(query, values), [&](RowView fields) {
        row.clear();
        for (std::size_t at = 0; at < fields.size(); ++at) {
          fields[at].data() == nullptr ? static_cast<void>(row += kNullCell)
                                       : sql::AppendRead(columns[at], fields[at], row);
        }
        visit(row);
      });
    });
  }

  bool HasSchema(const std::string& name) override {
    return !Run("SELECT 1 FROM information_schema.schemata WHERE schema_name = " + QuoteText(name)).empty();
  }

  sql::ActualTable Describe(const sql::Place& place) override {
    return OnTarget([&] { return ReadActualTable(connection_, place); });
  }

  bool HasAttachments(const sql::ActualTable& table) override {
    return OnTarget([&] { return mysql::HasAttachments(connection_, table.place); });
  }

  std::vector<std::string> Triggers(const sql::Place& place) override {
    return OnTarget([&] { return ReadTriggers(connection_, place); });
  }

  bool TryLock(const std::string& name) override { return Run("SELECT GET_LOCK('" + name + "', 0)")[0][0] == "1"; }
  void Unlock(const std::string& name) override { Run("DO RELEASE_LOCK('" + name + "')"); }
  bool IsLocked(const std::string& name) override { return Run("SELECT IS_FREE_LOCK('" + name + "')")[0][0] == "0"; }

  [[nodiscard]] bool writes_as_plain_sql() const override { return WritesAsPlainSql(config_.target); }

  bool IsSource() override {
    if (!is_source_) is_source_ = sql::IsConnectedTo(*this, config_.source.address);
    return *is_source_;
  }

  void Interrupt() override { connection_.Interrupt(); }

 private:
  // For what some servers lack, or allow only to some.
  void Attempt(const std::string& sql) {
    try {
      connection_.Query(sql);
    } catch (const ServerError& error) {
      if (IsTransient(error.code())) throw;
    }
  }

  void SetUpSession() {
    const ServerFacts& server = dialect_.server();
    if (!home().empty()) Attempt("USE " + QuoteName(home()));
    // Cascades arrive as row changes, and tables are filled in no order. DDL that waits for a long query holds up every
    // later reader, so it gives up and is tried again.
    connection_.Query("SET foreign_key_checks = 0, lock_wait_timeout = 5, sql_safe_updates = 0");
    Attempt("SET explicit_defaults_for_timestamp = 1");
    // With these, a long list of keys would turn into a scan.
    Attempt(server.version.is_mariadb ? "SET in_predicate_conversion_threshold = 0"
                                      : "SET range_optimizer_max_mem_size = 0");
    if (server.IsAtLeast(80030, kNever)) connection_.Query("SET show_gipk_in_create_table_and_information_schema = 0");
    for (const std::string& statement : config_.target.session_sql) connection_.Query(statement);
    // What exact values and whole transactions depend on is not the user's to change.
    if (!UsesOwnZone(config_.target)) connection_.Query("SET time_zone = '+00:00'");
    connection_.Query(
        "SET NAMES utf8mb4, autocommit = 1, completion_type = 0, sql_notes = 1, lc_messages = 'en_US', "
        "sql_mode = CONCAT_WS(',', NULLIF(TRIM(',' FROM REPLACE(CONCAT(@@sql_mode, ','), 'NO_BACKSLASH_ESCAPES,', "
        "'')), ''), "
        "'STRICT_ALL_TABLES,ALLOW_INVALID_DATES,NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION')");
    if (WritesAsPlainSql(config_.target)) connection_.Query(kWriteAsPlainSql);
    Attempt("SET max_error_count = 65535");
    connection_.Query("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED");
    packet_bytes_ = std::stoull(connection_.QueryValue("SELECT @@max_allowed_packet"));
  }

  const Config& config_;
  Connection connection_;
  MysqlDialect dialect_;
  Sender sender_{connection_};
  std::size_t packet_bytes_ = 0;
  std::optional<bool> is_source_;
};

}  // namespace

std::unique_ptr<sql::Driver> ConnectToTarget(const Config& config) {
  return OnTarget([&] { return std::make_unique<MysqlDriver>(config); });
}

}  // namespace binlogsync::mysql
