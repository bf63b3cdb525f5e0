#pragma once

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <csignal>
#include <list>

#include "tests/support/targets.h"

namespace binlogsync::test {

// A user's folder with my.cfg, new databases for it, and the programs run in it.
class Folder {
 public:
  Folder(MySqlServer& source, TargetServer& target) : source_(source), target_(target), login_(source.cdc()) {
    WriteConfig();
  }

  [[nodiscard]] const std::string& source_database() const { return source_database_; }
  [[nodiscard]] const std::string& target_database() const { return target_database_; }
  std::string Source(const std::string& script) { return source_.Run(script, source_database_); }
  std::string Target(const std::string& script) { return target_.Run(script, target_database_); }
  void Write(const std::string& file, const std::string& text) { WriteFile(files_ / file, text); }
  void LogInAs(const std::string& user, const std::string& password) {
    login_.user = user;
    login_.password = password;
  }

  void WriteConfig(const std::string& start = "", int ignored_errors = 0) {
    Write("my.cfg", fmt::format("[src.mysql]\nhost = \"127.0.0.1\"\nport = \"{}\"\nuser = \"{}\"\npassword = \"{}\"\n"
                                "db = \"{}\"\nencodingdir = \"share\"\nencoding = \"utf8\"\nserverid = 1\n{}\n"
                                "[local.pgsql]\nconnect_string = \"{}\"\n"
                                "[desc.pgsql]\nconnect_string = \"{}\"\ntarget_schema = \"public\"\n"
                                "ignore_copy_error_count_each_table = \"{}\"\n"
                                "[binlogloader]\nloader_table_list = \"loader_table_list.txt\"\n"
                                "load_batch = 10\nload_batch_gap = 1\n",
                                source_.port(), login_.user, login_.password, source_database_, start, staging_,
                                target_.Url(target_database_), ignored_errors));
  }

  // Has my.cfg start at the present end of the binlog, or at `offset` of its present file.
  void StartHere(const std::string& offset = "") {
    const bool is_old = source_.flavour() <= Flavour::kMySql80 || source_.flavour() == Flavour::kMariaDb;
    std::istringstream status(Source(is_old ? "SHOW MASTER STATUS" : "SHOW BINARY LOG STATUS"));
    std::string file;
    std::string end;
    status >> file >> end;
    staging_ = fmt::format("host=127.0.0.1 port={} user=cdc dbname={}", SharedPostgres().port(),
                           SharedPostgres().CreateDatabase());
    WriteConfig(fmt::format("binlogfile = \"{}\"\nbinlogfile_offset = \"{}\"", file, offset.empty() ? end : offset));
  }

  Outcome Run(const std::vector<std::string>& words) { return RunCommand(In(words), "", std::chrono::minutes(2)); }

  // Returns the output.
  std::string Succeed(const std::vector<std::string>& words) {
    const Outcome outcome = Run(words);
    EXPECT_EQ(outcome.status, 0) << outcome.output << Log();
    return outcome.output;
  }

  void StartDaemons() {
    for (const char* name : {"binlog_miner", "binlog_loader"}) daemons_.emplace_back(In({name}));
  }
  void KillDaemons() { daemons_.clear(); }
  [[nodiscard]] std::string Log() const { return ReadFile(files_ / "daemons.log"); }

 private:
  [[nodiscard]] Command In(std::vector<std::string> words) const {
    words[0] = PROGRAM_DIRECTORY "/" + words[0];
    words.insert(words.begin(), {"env", "-C", files_.path()});
    return {.words = words, .output = files_ / "daemons.log", .signal_when_orphaned = SIGKILL};
  }

  MySqlServer& source_;
  TargetServer& target_;
  mysql::Address login_;
  std::string source_database_ = source_.CreateDatabase();
  std::string target_database_ = target_.CreateDatabase();
  std::string staging_ = "host=127.0.0.1 port=1 dbname=unused";
  ScratchDirectory files_;
  std::list<Process> daemons_;
};

inline bool Holds(const std::string& text, std::string_view part) { return text.find(part) != std::string::npos; }

// Runs on PostgreSQL, and on Greenplum if there is one.
class OnEachTarget : public testing::TestWithParam<TargetKind> {
 protected:
  void SetUp() override {
    SKIP_UNLESS_AVAILABLE(GetParam());
    folder_.emplace(SharedMySql(Flavour::kMariaDb), GetParam().server());
  }

  Folder& folder() { return *folder_; }

 private:
  std::optional<Folder> folder_;
};

#define INSTANTIATE_FOR_EACH_TARGET(Suite)                                                 \
  INSTANTIATE_TEST_SUITE_P(On, Suite, ::testing::Values(TargetKind{}, TargetKind{"heap"}), \
                           [](const auto& each) { return each.param.Name(); })

}  // namespace binlogsync::test
