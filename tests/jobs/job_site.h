#pragma once

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "tests/support/targets.h"

namespace binlogsync::test {

// PostgreSQL stands for Greenplum too where the environment asks for that.
enum class Into { kPostgres, kMysql };

inline void PrintTo(Into into, std::ostream* out) { *out << (into == Into::kPostgres ? "postgres" : "mysql"); }

inline testing::AssertionResult Has(const std::string& text, std::string_view part) {
  if (text.find(part) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "no '" << part << "' in:\n" << text;
}

// It writes no binlog, and its user `reader` has SELECT alone. Its zone is not UTC.
inline MySqlServer& JobSource(Flavour flavour) {
  MySqlServer& server = SharedMySql(flavour, {"--skip-log-bin", "--default-time-zone=+08:00"});
  server.Run(
      "CREATE USER IF NOT EXISTS reader@'127.0.0.1' IDENTIFIED BY 'r'; GRANT SELECT ON *.* TO reader@'127.0.0.1';"
      "CREATE USER IF NOT EXISTS writer@'127.0.0.1' IDENTIFIED BY 'w'; GRANT ALL ON *.* TO writer@'127.0.0.1'");
  return server;
}

// New databases on a source and a target, and a folder to run jobs in. Target tables need no schema in SQL.
class JobSite {
 public:
  explicit JobSite(Into into = Into::kPostgres, Flavour flavour = Flavour::kMariaDb)
      : into_(into),
        source_(JobSource(flavour)),
        source_database_(source_.CreateDatabase()),
        target_database_(is_mysql() ? mysql().CreateDatabase() : postgres().CreateDatabase()) {}

  [[nodiscard]] bool is_mysql() const { return into_ == Into::kMysql; }
  static MySqlServer& mysql() {
    static MySqlServer& server = JobSource(Flavour::kMariaDb);
    return server;
  }
  static TargetServer& postgres() { return TargetKind::FromEnvironment().server(); }
  [[nodiscard]] const ScratchDirectory& files() const { return files_; }
  [[nodiscard]] const std::string& source_database() const { return source_database_; }
  [[nodiscard]] const std::string& target_database() const { return target_database_; }

  [[nodiscard]] std::string SourceUrl() const {
    return fmt::format("mysql://reader:r@127.0.0.1:{}/{}", source_.port(), source_database_);
  }
  [[nodiscard]] std::string TargetUrl() const {
    if (is_mysql())
      return fmt::format("mysql://writer:w@127.0.0.1:{}/{}?ssl-mode=disabled", mysql().port(), target_database_);
    return postgres().Url(target_database_);
  }

  std::string Source(const std::string& script) { return source_.Run(script, source_database_); }

  // With | between fields.
  std::string Target(const std::string& script) {
    std::string rows = is_mysql() ? mysql().Run(script, target_database_) : postgres().Run(script, target_database_);
    std::ranges::replace(rows, '\t', '|');
    return rows;
  }

  // The name in SQL of one of binlogsync's own tables.
  [[nodiscard]] std::string Own(const std::string& table) const {
    return (is_mysql() ? "binlogsync_" : "binlogsync.") + table;
  }

  // `copy` is that section, in flow style and without its braces. `more` has further top-level lines.
  void Job(const std::string& copy, const std::string& more = "", const std::string& target_url = "") {
    WriteFile(files_ / "job.yaml", fmt::format("source: {{url: '{}'}}\ntarget: {{url: '{}'{}}}\ncopy: {{{}}}\n{}\n",
                                               SourceUrl(), target_url.empty() ? TargetUrl() : target_url,
                                               is_mysql() ? "" : ", schema: public", copy, more));
  }

  // `failpoint` is as BINLOGSYNC_FAILPOINT takes it.
  [[nodiscard]] Command Copy(const std::vector<std::string>& words = {}, const std::string& failpoint = "") const {
    Command command{{"env", "XDG_STATE_HOME=" + files_.path().string(), "HOME=" + files_.path().string()}};
    if (!failpoint.empty()) command.words.push_back("BINLOGSYNC_FAILPOINT=" + failpoint);
    command.words.insert(command.words.end(), {PROGRAM_DIRECTORY "/binlogsync", "copy"});
    command.words.insert(command.words.end(), words.begin(), words.end());
    if (words.empty() || !words.back().ends_with(".yaml")) command.words.push_back(files_ / "job.yaml");
    command.output = files_ / "log";
    return command;
  }

  // Runs the job, expects that status, and returns the output.
  std::string Exits(int status, const std::vector<std::string>& words = {}) {
    const test::Outcome outcome = RunCommand(Copy(words));
    EXPECT_EQ(outcome.status, status) << outcome.output;
    return outcome.output;
  }

 private:
  Into into_;
  MySqlServer& source_;
  std::string source_database_;
  std::string target_database_;
  ScratchDirectory files_;
};

class OnEachKind : public testing::TestWithParam<Into>, public JobSite {
 protected:
  OnEachKind() : JobSite(GetParam()) {}
};

#define INSTANTIATE_FOR_EACH_KIND(Suite)                                                \
  INSTANTIATE_TEST_SUITE_P(Into, Suite, testing::Values(Into::kPostgres, Into::kMysql), \
                           testing::PrintToStringParamName())

}  // namespace binlogsync::test
