#include "cli/jobs/table_copy.h"

#include <algorithm>
#include <map>

#include "cli/jobs/bound_sql.h"
#include "cli/jobs/job_name.h"
#include "cli/jobs/sql_words.h"
#include "cli/jobs/watermark.h"
#include "common/model/plural.h"
#include "common/model/random_name.h"
#include "common/service/failpoint.h"
#include "snapshot/range_copy.h"

namespace binlogsync::jobs {
namespace {

constexpr const char* kProgressPrefix = "copy";
constexpr const char* kWatermarkPrefix = "watermark ";
constexpr const char* kEndReceipt = "end";

std::uint64_t CountKeptRejects(Target& target, const TableName& table) { return target.rejects().Tables()[table]; }

}  // namespace

TableCopy::TableCopy(RunContext& run, const Task& task)
    : run_(run),
      task_(task),
      destination_(run.job, task),
      rejections_(task.error_limit, &run.rejections),
      outcome_{task.name, destination_.name()},
      mode_(task.mode) {}

std::vector<std::string> TableCopy::IdentityOf(const Source& source) const {
  const mysql::Address& address = source.address ? *source.address : run_.job.config.source.address;
  return {address.Place(), source.table.ToString(), source.query.empty() ? task_.where : source.query,
          task_.incremental ? task_.incremental->column : ""};
}

// Added rows stay, so their copy is known by what it reads: runs with other parameters come and go meanwhile.
std::string TableCopy::ProgressRecord() const {
  if (mode_ != Mode::kInsert) return kProgressPrefix;
  std::vector<std::string> sources;
  for (const Source& source : task_.sources) sources.push_back(Digest(IdentityOf(source)));
  return fmt::format("{} {}", kProgressPrefix, Digest(sources));
}

// In the two ways of writing, one value marks different rows as copied.
std::string TableCopy::WatermarkRecord(const Source& source) const {
  return kWatermarkPrefix + Digest(IdentityOf(source)) + (matches_rows() ? "" : " added");
}

void TableCopy::ChooseMode() {
  const bool is_keyless = destination_.is_users() && !destination_.facts().has_key;
  mode_ = task_.mode;
  const bool only_adds = task_.inserts_if_keyless || run_.job.config.target.kind == TargetKind::kFiles;
  if (PrintsRows(run_.job) || (matches_rows() && is_keyless && only_adds)) mode_ = Mode::kInsert;
}

bool TableCopy::ChoosesRowsByClock() const {
  return !task_.incremental && std::ranges::any_of(task_.sources, [this](const Source& source) {
    return ReadsClock(source.query.empty() ? task_.where : source.query);
  });
}

// Whether the user's own statements remove an earlier run's rows, so that fresh ones can take their place.
bool TableCopy::CleansUpFirst() const {
  const Job& job = run_.job;
  const TargetKind kind = job.config.target.kind;
  Statements statements = task_.before;
  std::ranges::copy_if(job.before, std::back_inserter(statements),
                       [&](const std::string& sql) { return job.tasks.size() == 1 || MentionsTable(sql, kind); });
  const Layout& place = destination_.place();
  return std::ranges::any_of(statements, [&](const std::string& sql) {
    return DeletesFrom(BindSql(sql, kind, job.parameters), {place.schema, place.name});
  });
}

std::optional<Progress> TableCopy::FindProgress(Target& target) const {
  const auto found = destination_.records().find(ProgressRecord());
  if (found == destination_.records().end()) return std::nullopt;
  auto progress = Loaded<Progress>(found->second);
  if (progress.id == progress_.id) return progress;
  if (run_.restarts || mode_ != Mode::kInsert || PrintsRows(run_.job) || CleansUpFirst()) return std::nullopt;
  const bool has_rows = destination_.occupancy() == Occupancy::kHasRows;
  const bool holds = progress.is_done ? !task_.incremental && (has_rows || !progress.left_rows)
                                      : has_rows && !target.Load(snapshot::ReceiptKind(progress.id)).empty();
  return holds ? std::optional(std::move(progress)) : std::nullopt;
}

bool TableCopy::WillResume(Target& target) {
  destination_.Look(target, destination_.place());
  ChooseMode();
  return FindProgress(target).has_value();
}

void TableCopy::MatchColumns() {
  for (Reading& reading : readings_) destination_.Match(reading.layout(), rows());
}

std::vector<std::size_t> TableCopy::Prepare(Sessions& sessions) {
  if (outcome_.attempts++ == 0) outcome_.started_at = std::chrono::system_clock::now();
  readings_.clear();
  for (const Source& source : task_.sources)
    readings_.emplace_back(run_.job.config, task_, source, sessions.source(source));
  Target& target = sessions.target();
  destination_.Look(target, rows());
  ChooseMode();
  if (std::optional<Progress> stored = FindProgress(target)) {
    if (stored->id != progress_.id) {
      if (ChoosesRowsByClock()) {
        throw Error(ErrorCode::kTargetConflict,
                    "a run that did not complete has added rows, and as the job chooses rows by the clock, these may "
                    "or may not be the same",
                    "delete that run's rows if they would come again, then run with --restart; or pass the time as a "
                    "parameter");
      }
      log::Info("{}: an earlier run {}", task_.name,
                stored->is_done ? "has added these rows" : "has added some of the rows; adding the rest");
      if (stored->is_done) outcome_.status = status::kDoneEarlier;
    }
    progress_ = std::move(*stored);
    MatchColumns();
    LoadReceipts(target);
    CommitNow(target);
  } else {
    Plan(sessions);
    const bool is_absent = destination_.occupancy() == Occupancy::kAbsent;
    const bool makes_table = is_absent && (mode_ != Mode::kTruncate || !task_.before.empty());
    if (is_absent || mode_ == Mode::kTruncate || destination_.lacks_indexes()) {
      run_.ddl.Pass(makes_table ? destination_.place().schema : "", [&] { Start(target); });
    } else {
      Start(target);
    }
  }
  std::vector<std::size_t> pending;
  for (std::size_t piece = 0; piece < tallies_.size(); ++piece) {
    if (!tallies_[piece].is_committed) pending.push_back(piece);
  }
  return pending;
}

std::string TableCopy::LastWatermark(const Source& source) const {
  const bool has_rows = destination_.occupancy() == Occupancy::kHasRows;
  const auto found = destination_.records().find(WatermarkRecord(source));
  if (found != destination_.records().end() && !run_.restarts) {
    const auto watermark = Loaded<Watermark>(found->second);
    if (has_rows || !watermark.left_rows) return watermark.value;
    log::Info("{}: the target table has lost its rows, so the watermark is void", task_.name);
  } else if (has_rows && !matches_rows() && task_.incremental && task_.incremental->start.empty()) {
    throw Error(ErrorCode::kTargetConflict,
                fmt::format("{} has rows and no watermark, so adding all rows might double them", destination_.name()),
                "empty the table, or set incremental.start to the first value that it lacks");
  }
  return "";
}

void TableCopy::Plan(Sessions& sessions) {
  progress_ = {RandomName()};
  for (const Reading& reading : readings_) {
    mysql::Connection& server = sessions.source(reading.source());
    Window window;
    if (task_.incremental) {
      window = FindWindow(server, reading, *task_.incremental, LastWatermark(reading.source()), matches_rows());
    }
    for (std::string& condition : reading.Split(server, window.condition, run_.job.config.snapshot.workers)) {
      progress_.pieces.push_back({progress_.watermarks.size(), std::move(condition)});
    }
    progress_.watermarks.push_back(window.watermark);
    if (readings_.size() == 1) progress_.shown_watermark = window.shown;
  }
  rejections_.Remove(rejections_.count());
  tallies_.assign(progress_.pieces.size(), {});
}

// The user's statements commit with the plan, so a run that resumes it knows that they ran.
void TableCopy::Start(Target& target) {
  const bool was_empty = destination_.occupancy() != Occupancy::kHasRows;
  if (destination_.records().contains(ProgressRecord())) Discard(target, ProgressRecord());
  if (!task_.before.empty()) {
    // Where DDL runs over a second connection, the statements' locks would hold it up.
    if (destination_.occupancy() == Occupancy::kAbsent && task_.creates_table) CreateTable(target);
    if (matches_rows() && destination_.lacks_indexes()) destination_.BuildIndexes(target);
    CommitNow(target);
    destination_.RunHooks(target, task_.before);
    destination_.Look(target, rows());
  }
  ForgetEarlierRuns(target, was_empty);
  MatchColumns();
  ProvideTable(target);
  destination_.Put(target, ProgressRecord(), Stored(progress_));
  CommitNow(target);
}

void TableCopy::CreateTable(Target& target) {
  if (matches_rows() && rows().key.empty()) {
    throw Error(ErrorCode::kConfig, "no key to match rows by is among the columns that are read",
                "select all columns of the source's key, or name those that identify a row under key");
  }
  MatchColumns();
  destination_.Create(target, rows());
}

void TableCopy::ProvideTable(Target& target) {
  const bool is_absent = destination_.occupancy() == Occupancy::kAbsent;
  if (is_absent && !task_.creates_table) {
    throw Error(ErrorCode::kTargetConflict, fmt::format("the target has no table {}", destination_.name()),
                "create it first");
  }
  if (mode_ == Mode::kTruncate) {
    target.rejects().Forget(rows().source);
    target.ForgetAltered(rows().source);
    return destination_.CreateShadow(target, rows());
  }
  if (is_absent) CreateTable(target);
  if (!matches_rows()) return;
  if (destination_.lacks_indexes()) {
    progress_.fills_new_table =
        destination_.occupancy() == Occupancy::kEmpty && task_.key.empty() && readings_.size() == 1;
    if (progress_.fills_new_table) return;
    destination_.BuildIndexes(target);
  }
  if (destination_.facts().has_key) return;
  throw Error(ErrorCode::kTargetConflict,
              fmt::format("the target table {} has no key to match rows by", destination_.name()),
              "give it a primary key, or drop it so that the job makes it with the columns under key");
}

void TableCopy::ForgetEarlierRuns(Target& target, bool was_empty) {
  const bool is_empty = destination_.occupancy() != Occupancy::kHasRows || mode_ == Mode::kTruncate;
  const std::map<std::string, std::string> records = destination_.records();
  for (const auto& [name, body] : records) {
    if (name.starts_with(kWatermarkPrefix)) {
      if (run_.restarts || (was_empty && Loaded<Watermark>(body).left_rows)) destination_.Erase(target, name);
    } else if (name.starts_with(kProgressPrefix)) {
      const auto other = Loaded<Progress>(body);
      if (run_.restarts || PrintsRows(run_.job) || name == kProgressPrefix ||
          (is_empty && (!other.is_done || other.left_rows))) {
        Discard(target, name);
      } else if (!other.is_done) {
        log::Warning("{}: a run that read other rows is unfinished, and those that it added stay", task_.name);
      }
    }
  }
}

void TableCopy::Discard(Target& target, const std::string& record) {
  const auto progress = Loaded<Progress>(destination_.records().at(record));
  const std::string kind = snapshot::ReceiptKind(progress.id);
  // A killed run's commit may still be on its way. Taking its receipt waits for it, and fails if it arrives.
  if (!progress.is_done && record != kProgressPrefix) {
    const std::map<std::string, std::string> receipts = target.Load(kind);
    for (std::size_t piece = 0; piece < progress.pieces.size(); ++piece) {
      if (!receipts.contains(PieceName(piece))) target.rejects().Claim(kind, PieceName(piece));
    }
  }
  if (!progress.is_done && record == kProgressPrefix) destination_.DropShadow(target);
  target.EraseAll(kind);
  target.EraseAll(CountsKind(progress.id));
  destination_.Erase(target, record);
}

void TableCopy::LoadReceipts(Target& target) {
  const std::map<std::string, std::string> receipts = target.Load(snapshot::ReceiptKind(progress_.id));
  const std::map<std::string, std::string> counts = target.Load(CountsKind(progress_.id));
  tallies_.resize(progress_.pieces.size());
  for (std::size_t piece = 0; piece < tallies_.size(); ++piece) {
    PieceTally& tally = tallies_[piece];
    tally.is_committed = receipts.contains(PieceName(piece));
    if (tally.is_of_this_run || !counts.contains(PieceName(piece))) continue;
    const auto stored = Loaded<PieceCounts>(counts.at(PieceName(piece)));
    tally.rejects_kept = stored.rejected;
    if (tally.is_committed) tally.counts = stored;
  }
  // What is not committed is read again, and must not count against the limit twice meanwhile.
  rejections_.Remove(rejections_.count());
  for (PieceTally& tally : tallies_) {
    if (!tally.is_committed) tally.counts = {};
    rejections_.Add(tally.counts.rejected);
  }
}

void TableCopy::Copy(Sessions& sessions, std::size_t piece, const std::atomic<bool>& is_cancelled) {
  const Reading& reading = readings_.at(progress_.pieces[piece].source);
  const bool has_shadow = mode_ == Mode::kTruncate;
  WriteMode mode = WriteMode::kInsert;
  if (matches_rows() && !progress_.fills_new_table)
    mode = mode_ == Mode::kUpsert ? WriteMode::kUpsert : WriteMode::kReplace;
  CopyPiece(sessions,
            {progress_, piece, reading, has_shadow ? destination_.Shadow(reading.layout()) : reading.layout(), mode,
             task_.batch_rows, destination_.facts().can_roll_back, run_.origin(), rejections_, is_cancelled,
             destination_.NullIfEmpty(reading.layout())},
            tallies_[piece]);
}

std::uint64_t TableCopy::RowsRead() const {
  std::uint64_t read = 0;
  for (const PieceTally& tally : tallies_) read += tally.counts.read;
  return read;
}

void TableCopy::Finish(Sessions& sessions) {
  if (progress_.is_done) {
    Count(outcome_.status == status::kDoneEarlier ? status::kDoneEarlier : status::kSucceeded);
  } else if (mode_ == Mode::kTruncate) {
    rejections_.RequireShare(RowsRead());
    Publish(sessions);
  } else {
    if (destination_.lacks_indexes()) {
      sessions.loader(WriteMode::kInsert).BuildIndexes(destination_.created()->layout);
      destination_.NoteIndexed(sessions.target());
    }
    rejections_.RequireShare(RowsRead());
    Conclude(sessions.target());
  }
  readings_.clear();
  log::Info("{}: {} written", task_.name, Plural(outcome_.rows_written, "row"));
  if (outcome_.rows_rejected > 0) {
    log::Warning("{}: {} rejected; see rejected_rows in the target's bookkeeping", task_.name,
                 Plural(outcome_.rows_rejected, "row"));
  }
  for (const auto& [column, count] : Substitutions()) {
    log::Warning(
        "{}: column {}: substitutes stand in for {} that the target cannot hold; see altered_values in the "
        "target's bookkeeping, and if they are wrong set the column's type or actual_charset and copy again",
        task_.name, column, Plural(count, "value"));
  }
}

std::map<std::string, std::uint64_t> TableCopy::Substitutions() const {
  std::map<std::string, std::uint64_t> by_column;
  for (const PieceTally& tally : tallies_) {
    if (!tally.is_committed) continue;
    for (const auto& [column, count] : tally.substituted) by_column[column] += count;
  }
  return by_column;
}

void TableCopy::Publish(Sessions& sessions) {
  const Layout shadow = destination_.Shadow(rows());
  // Where DDL commits by itself, an earlier attempt may have got that far.
  if (outcome_.attempts > 1 && sessions.target().editor().Examine(shadow) == Occupancy::kAbsent) {
    return Conclude(sessions.target());
  }
  if (!destination_.is_users()) sessions.loader(WriteMode::kInsert).BuildIndexes(shadow);
  const auto publish = [&] {
    rejected_at_publishing_ = 0;
    try {
      destination_.Publish(sessions.target(), rows(), std::nullopt, run_.origin());
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kTargetRefused) throw;
      // The shadow lacks the constraints that the user gave the table.
      sessions.Drop();
      const std::uint64_t room = rejections_.Room(RowsRead());
      if (room == 0) throw Error(error.code(), error.what(), "correct the rows or the table, or set an error limit");
      destination_.Publish(sessions.target(), rows(), room, run_.origin());
      rejected_at_publishing_ = CountKeptRejects(sessions.target(), rows().source) - rejections_.count();
    }
    Conclude(sessions.target());
  };
  run_.ddl.Pass(destination_.occupancy() == Occupancy::kAbsent ? destination_.place().schema : "", publish);
  rejections_.Add(rejected_at_publishing_);
}

void TableCopy::Conclude(Target& target) {
  destination_.RunHooks(target, task_.after);
  Progress done = progress_;
  done.is_done = true;
  done.left_rows = target.editor().Examine(destination_.place()) == Occupancy::kHasRows;
  for (std::size_t source = 0; task_.incremental && source < task_.sources.size(); ++source) {
    destination_.Put(target, WatermarkRecord(task_.sources[source]),
                     Stored(Watermark{done.watermarks[source], done.left_rows}));
  }
  destination_.Put(target, ProgressRecord(), Stored(done));
  // An attempt whose commit got no answer may yet arrive, and only one may count.
  target.rejects().Claim(snapshot::ReceiptKind(done.id), kEndReceipt);
  Count(status::kSucceeded);
  run_.history.Add(target, outcome_);
  failpoint::Pass("copy.before_publish_commit");
  CommitNow(target);
  progress_.is_done = true;
}

void TableCopy::Count(const std::string& status) {
  const bool has_succeeded = status == status::kSucceeded;
  outcome_.status = status;
  outcome_.watermark = has_succeeded ? progress_.shown_watermark : "";
  outcome_.rows_read = outcome_.rows_written = outcome_.rows_rejected = 0;
  for (const PieceTally& tally : tallies_) {
    if (!tally.is_of_this_run) continue;
    outcome_.rows_read += tally.counts.read;
    outcome_.rows_rejected += tally.counts.rejected;
    const bool is_in_table = tally.is_committed && (has_succeeded || mode_ != Mode::kTruncate);
    if (is_in_table) outcome_.rows_written += tally.counts.read - tally.counts.rejected;
  }
  if (has_succeeded) {
    outcome_.rows_written -= rejected_at_publishing_;
    outcome_.rows_rejected += rejected_at_publishing_;
  }
  outcome_.values_substituted = 0;
  for (const auto& [column, count] : Substitutions()) outcome_.values_substituted += count;
  outcome_.StopClock();
}

void TableCopy::GiveUp(Sessions& sessions, const std::optional<Error>& error) {
  Count(error ? status::kFailed : status::kStopped);
  if (error) {
    outcome_.error = DescribeFor(run_.job, *error);
    outcome_.is_job_wrong = error->code() == ErrorCode::kConfig;
    log::Failure("{}: [{}] {}", task_.name, ToString(error->code()), outcome_.error);
  }
  if (!can_be_retried() && outcome_.rows_read > 0)
    log::Warning("{}: the target cannot take back rows that it got", task_.name);
  const auto commit = [&](std::string_view what, const std::function<void(Target&)>& work) {
    try {
      work(sessions.target());
      CommitNow(sessions.target());
    } catch (const Error& failure) {
      log::Warning("{}: {}: {}", task_.name, what, failure.what());
      sessions.Drop();
    }
  };
  commit("the history is not written", [&](Target& target) { run_.history.Add(target, outcome_); });
  if (mode_ == Mode::kTruncate && !progress_.id.empty()) {
    run_.ddl.Pass("", [&] {
      commit("the partial copy stays until the next run", [&](Target& target) { destination_.DropShadow(target); });
    });
  }
  if (error && !task_.on_failure.empty()) {
    commit("on_failure", [&](Target& target) { destination_.RunHooks(target, task_.on_failure); });
  }
  readings_.clear();
}

void TableCopy::Close(Target& target, bool is_job_complete) {
  // A second run would add plain rows again, so their table stays done until all others are.
  const bool stays_done = mode_ == Mode::kInsert && !task_.incremental && !is_job_complete;
  if (!progress_.is_done || stays_done) return;
  target.EraseAll(snapshot::ReceiptKind(progress_.id));
  target.EraseAll(CountsKind(progress_.id));
  destination_.Erase(target, ProgressRecord());
}

}  // namespace binlogsync::jobs
