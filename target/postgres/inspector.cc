#include "target/postgres/inspector.h"

#include <fmt/core.h>

#include "common/monitor/server_checks.h"
#include "target/postgres/bookkeeping.h"
#include "target/postgres/table_editor.h"

namespace binlogsync::postgres {
namespace {

class PostgresInspector final : public TargetInspector {
 public:
  explicit PostgresInspector(const Config& config) : config_(config) {
    const Result found =
        Open().Settled().Run("SELECT 1 FROM pg_tables WHERE schemaname = 'binlogsync' AND tablename = 'target_format'");
    if (found.rows() > 0) target_ = OpenTarget(config);
  }

  std::map<std::string, std::string> Load(const std::string& kind) override {
    return target_ ? target_->Load(kind) : std::map<std::string, std::string>();
  }

  std::optional<std::string> LoadCheckpoint() override { return target_ ? target_->LoadCheckpoint() : std::nullopt; }

  std::map<TableName, std::uint64_t> CountRejectedRows() override {
    return target_ ? target_->rejects().Tables() : std::map<TableName, std::uint64_t>();
  }

  void Try(const std::function<void(TableEditor&)>& use) override {
    try {
      Open().Settled().Execute("BEGIN");
      use(*MakeTableEditor(*session_, config_.target.on_drop));
      session_->Settled().Execute("ROLLBACK");
    } catch (const Error&) {
      session_.reset();
      throw;
    }
  }

 private:
  Session& Open() {
    if (!session_) session_.emplace(ConnectToTarget(config_)).Settled().Execute("SET lock_timeout = '5s'");
    return *session_;
  }

  const Config& config_;
  std::optional<Session> session_;
  std::unique_ptr<Target> target_;
};

void CheckTableGrants(Connection& target, const std::vector<Layout>& layouts, monitor::Findings& findings) {
  const Result rows = target.Run(R"(
    SELECT nspname::text, relname::text, string_agg(privilege, ', ' ORDER BY privilege), current_user::text
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace,
      (VALUES ('SELECT'), ('INSERT'), ('UPDATE'), ('DELETE'), ('TRUNCATE')) needed (privilege)
    WHERE relkind IN ('r', 'p') AND NOT has_table_privilege(c.oid, privilege) GROUP BY 1, 2)");
  std::map<std::pair<std::string, std::string>, std::string> lacking;
  for (int row = 0; row < rows.rows(); ++row) lacking[{rows.Text(row, 0), rows.Text(row, 1)}] = rows.Text(row, 2);
  for (const Layout& layout : layouts) {
    const auto found = lacking.find({layout.schema, layout.name});
    if (found == lacking.end()) continue;
    const std::string user = QuoteName(rows.Bytes(0, 3));
    findings.Problem(
        "target", fmt::format("{} lacks {} on {}.{}", user, found->second, layout.schema, layout.name),
        fmt::format("GRANT {} ON {}.{} TO {};", found->second, QuoteName(layout.schema), QuoteName(layout.name), user));
  }
}

}  // namespace

std::unique_ptr<TargetInspector> OpenPostgresInspector(const Config& config) {
  return std::make_unique<PostgresInspector>(config);
}

void CheckPostgresTarget(const Config& config, const std::vector<Layout>& layouts, monitor::Findings& findings,
                         const std::stop_token& stop) {
  std::set<std::string> schemas{std::string(kBookkeepingSchema)};
  for (const Layout& layout : layouts) schemas.insert(layout.schema);
  monitor::WithPostgres(config.target.connection, Role::kTarget, stop, [&](Connection& target) {
    monitor::CheckPostgres(target, "target", schemas, findings);
    CheckTableGrants(target, layouts, findings);
  });
}

}  // namespace binlogsync::postgres
