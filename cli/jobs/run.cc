#include "cli/jobs/run.h"

#include <algorithm>
#include <set>

#include "cli/jobs/bound_sql.h"
#include "cli/jobs/job_name.h"
#include "cli/jobs/own_source.h"
#include "cli/jobs/workers.h"
#include "common/config/text_file.h"
#include "common/model/plural.h"
#include "common/model/random_name.h"
#include "common/mysql/source.h"
#include "common/service/retry.h"
#include "snapshot/table_reader.h"

namespace binlogsync::jobs {
namespace {

// No pipeline's name has a dot.
constexpr const char* kPipelinePrefix = "copy.";
constexpr const char* kJobRecords = "job";
constexpr const char* kLastRunRecord = "last run";

// The server takes a moment to notice that a killed run's session is gone.
constexpr std::chrono::milliseconds kLockPatience{3000};
constexpr std::chrono::milliseconds kShortWait{200};
constexpr unsigned kLeastClosingRetries = 5;

void AddSelectedTables(Job& job) {
  mysql::Connection source(job.config.source.address);
  Selection& selection = job.config.source.selection;
  selection.ignore_case = mysql::IgnoresNameCase(source);
  if (!job.for_each_table) return;
  for (const snapshot::ListedTable& table : snapshot::ListTables(source, selection)) {
    const auto reads_it = [&](const Task& task) {
      return std::ranges::count(task.sources, table.name, &Source::table) != 0;
    };
    if (std::ranges::any_of(job.tasks, reads_it)) continue;
    Task& task = job.tasks.emplace_back(*job.for_each_table);
    task.name = TaskName(job.config, table.name);
    task.sources = {{table.name}};
  }
  if (job.tasks.empty()) {
    throw Error(ErrorCode::kSourceRefused, "the source shows no table that the job selects",
                "check the database's name, source.include and the user's grants");
  }
}

void BindParameters(Job& job) {
  const auto bind = [&job](std::string& sql, TargetKind server) { sql = BindSql(sql, server, job.parameters); };
  const TargetKind kind = job.config.target.kind;
  for (std::string& statement : job.config.target.session_sql) bind(statement, kind);
  bind(job.control_query, job.controlled_by_source ? TargetKind::kMysql : kind);
  for (Task& task : job.tasks) {
    bind(task.where, TargetKind::kMysql);
    for (std::string& expression : task.select) bind(expression, TargetKind::kMysql);
    for (Source& source : task.sources) bind(source.query, TargetKind::kMysql);
  }
}

void RequireSoundTasks(const Job& job) {
  std::map<std::string, std::string> by_target;
  for (const Task& task : job.tasks) {
    const std::string target = Destination(job, task).name();
    if (const auto [other, is_new] = by_target.emplace(target, task.name); !is_new) {
      throw Error(ErrorCode::kConfig, fmt::format("{} and {} would both go into {}", other->second, task.name, target),
                  "give one another target_name, or list both under one table's from");
    }
    if (task.incremental && task.mode == Mode::kTruncate) {
      throw Error(ErrorCode::kConfig,
                  task.name + ": mode truncate would leave only the latest rows of an incremental copy",
                  "use mode upsert, or set incremental: off");
    }
  }
}

class JobRun {
 public:
  JobRun(Job& job, bool restarts, Report& report, const std::stop_token& stop)
      : job_(job),
        report_(report),
        stop_(stop),
        context_{job, report.run_id, restarts, History(job.config, report.job.name, report.run_id),
                 Rejections(job.total_error_limit)} {}

  void Run() {
    try {
      Retrying(job_.retries, job_.retry_wait, [this] { AddSelectedTables(job_); });
      // Nothing is followed, so a target on the source's own server may have tables in the databases that are read.
      job_.config.source.selection.exclude = {"*"};
      BindParameters(job_);
      RequireSoundTasks(job_);
      Retrying(job_.retries, job_.retry_wait, [this] { Open(); });
      RunCopies(job_, copies_, stop_, [this] { return KeepLock(); });
      Summarize();
      context_.rejections.RequireShare(report_.job.rows_read);
    } catch (const Error& error) {
      NoteFailure(error);
    }
    if (!is_open_) return report_.job.StopClock();
    // A failure of the job's last statements is one more thing to put on record.
    if (!TryToClose()) TryToClose();
  }

 private:
  void Retrying(unsigned retries, std::chrono::milliseconds wait, const std::function<void()>& work) {
    for (;; --retries) {
      try {
        return work();
      } catch (const Error& error) {
        control_.reset();
        if (retries == 0 || !IsTransient(error.code()) || error.code() == ErrorCode::kSuperseded) throw;
        log::Warning("[{}] {}. Trying again", ToString(error.code()), error.what());
        if (!SleepFor(wait, stop_)) throw;
      }
    }
  }

  // The session that holds the job's lock.
  Target& Control() {
    if (control_) return *control_;
    std::unique_ptr<Target> target = OpenTarget(job_.config);
    for (auto waited = kShortWait; !target->TryLock(); waited += kShortWait) {
      if (waited < kLockPatience && SleepFor(kShortWait, stop_)) continue;
      is_overtaken_ = true;
      throw Error(ErrorCode::kSuperseded, fmt::format("another run of the job {} is under way", report_.job.name),
                  "wait for it to end, or give this job another name");
    }
    control_ = std::move(target);
    return *control_;
  }

  // While the target is away, the tasks' own retries decide how long the run lasts.
  bool KeepLock() {
    try {
      if (!is_overtaken_) Control().Load(kJobRecords);
    } catch (const Error& error) {
      control_.reset();
      if (is_overtaken_) NoteFailure(error);
    }
    return !is_overtaken_;
  }

  void Open() {
    Target& target = Control();
    context_.history.Prepare(target);
    if (!is_open_) {
      context_.history.Add(target, {.status = status::kStarted, .started_at = report_.job.started_at});
      CommitNow(target);
      is_open_ = true;
    }
    const std::vector<const Task*> tasks = ChooseTasks();
    RequireSourcesSpared(job_, tasks);
    copies_.clear();
    for (const Task* task : tasks) copies_.emplace_back(context_, *task);
    RunBefore(target);
    CommitNow(target);
  }

  std::vector<const Task*> ChooseTasks() {
    const std::optional<std::set<std::string>> switched_on = ReadControlQuery();
    not_in_job_ = switched_on.value_or(std::set<std::string>());
    not_in_job_.erase("");
    const auto is_named = [&](const std::string& name) {
      not_in_job_.erase(LowerName(name));
      return switched_on && switched_on->contains(LowerName(name));
    };
    std::vector<const Task*> tasks;
    for (const Task& task : job_.tasks) {
      const bool is_named_in_full = is_named(TableOfTask(task).ToString());
      if (is_named(task.name) || is_named_in_full || !switched_on) tasks.push_back(&task);
    }
    for (const std::string& name : not_in_job_) {
      log::Warning("the control query names {}, which the job lacks; add it to the job's tables, or correct the name",
                   name);
    }
    return tasks;
  }

  // In lower case. Empty if the job has none.
  std::optional<std::set<std::string>> ReadControlQuery() {
    if (job_.control_query.empty()) return std::nullopt;
    Target::TextRows rows;
    if (job_.controlled_by_source) {
      mysql::Connection source(job_.config.source.address);
      source.Query("USE " + mysql::QuoteName(DefaultDatabase(job_.config)));
      snapshot::AsUsersQuery(source, [&] { rows = source.Query(job_.control_query); });
    } else {
      rows = Control().RunSql(job_.control_query);
    }
    std::set<std::string> names;
    for (const auto& row : rows) {
      if (!row.empty()) names.insert(LowerName(Trimmed(row.front().value_or(""))));
    }
    return names;
  }

  // They may delete rows, so they do not run again over those that a resumed task counts on.
  void RunBefore(Target& target) {
    if (job_.before.empty()) return;
    std::vector<const TableCopy*> fresh;
    bool resumes = false;
    for (TableCopy& copy : copies_) {
      try {
        copy.WillResume(target) ? static_cast<void>(resumes = true) : fresh.push_back(&copy);
      } catch (const Error& error) {
        if (error.code() != ErrorCode::kTargetConflict) throw;  // That table fails by itself.
      }
    }
    RunStatements(target, job_.before, fresh, !resumes);
  }

  void RunStatements(Target& target, const Statements& statements, const std::vector<const TableCopy*>& tables,
                     bool with_general_ones) const {
    for (const std::string& statement : statements) {
      if (MentionsTable(statement, job_.config.target.kind)) {
        for (const TableCopy* copy : tables) copy->destination().RunHooks(target, {statement});
      } else if (with_general_ones) {
        RunStatement(target, job_, statement);
      }
    }
  }

  void Summarize() {
    Outcome& total = report_.job;
    std::size_t failed = 0;
    std::size_t stopped = 0;
    auto copy = copies_.begin();
    for (const Task& task : job_.tasks) {
      const bool is_on = copy != copies_.end() && copy->outcome().name == task.name;
      const Outcome& table = report_.tables.emplace_back(
          is_on ? (copy++)->outcome() : Outcome{task.name, Destination(job_, task).name(), status::kOff});
      total.rows_read += table.rows_read;
      total.rows_written += table.rows_written;
      total.rows_rejected += table.rows_rejected;
      total.values_substituted += table.values_substituted;
      total.is_job_wrong = total.is_job_wrong || table.is_job_wrong;
      failed += table.status == status::kFailed ? 1 : 0;
      stopped += table.status == status::kStopped ? 1 : 0;
    }
    for (const std::string& name : not_in_job_) report_.tables.push_back({name, "", status::kNotInJob});
    if (is_overtaken_) return;
    total.status = stopped > 0 ? status::kStopped : failed > 0 ? status::kFailed : status::kSucceeded;
    if (failed > 0) total.error = Plural(failed, "table") + " failed";
  }

  void NoteFailure(const Error& error) {
    report_.job.status = status::kFailed;
    report_.job.error = DescribeFor(job_, error);
    log::Failure("[{}] {}", ToString(error.code()), report_.job.error);
    report_.job.is_job_wrong = report_.job.is_job_wrong || error.code() == ErrorCode::kConfig;
  }

  // After this commit the next run starts afresh, so it is worth some tries to learn whether it arrived.
  bool TryToClose() {
    try {
      if (!is_overtaken_) Retrying(std::max(job_.retries, kLeastClosingRetries), kShortWait, [this] { Close(); });
      return true;
    } catch (const Error& error) {
      NoteFailure(error);
      return IsTransient(error.code());
    }
  }

  void Close() {
    Target& target = Control();
    if (target.Load(kJobRecords)[kLastRunRecord] == report_.run_id) return;
    const bool is_complete = report_.job.status == status::kSucceeded;
    std::vector<const TableCopy*> tables;
    for (const TableCopy& copy : copies_) tables.push_back(&copy);
    if (is_complete) RunStatements(target, job_.after, tables, /*with_general_ones=*/true);
    for (TableCopy& copy : copies_) copy.Close(target, is_complete);
    target.Put(kJobRecords, kLastRunRecord, report_.run_id);
    report_.job.StopClock();
    context_.history.Add(target, report_.job);
    CommitNow(target);
  }

  Job& job_;
  Report& report_;
  std::stop_token stop_;
  RunContext context_;
  std::unique_ptr<Target> control_;
  std::list<TableCopy> copies_;
  std::set<std::string> not_in_job_;  // Of the control query's names.
  bool is_open_ = false;              // Whether the history shows the run as started.
  bool is_overtaken_ = false;
};

}  // namespace

Report RunJob(Job job, bool restarts, const std::stop_token& stop) {
  Report report{RandomName(), {.name = job.config.name, .attempts = 1, .started_at = std::chrono::system_clock::now()}};
  job.config.name.insert(0, kPipelinePrefix);
  job.config.target.files.is_job = true;
  JobRun(job, restarts, report, stop).Run();
  return report;
}

}  // namespace binlogsync::jobs
