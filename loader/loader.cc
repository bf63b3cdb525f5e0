#include "loader/loader.h"

#include <algorithm>
#include <utility>

#include "common/monitor/tracker.h"
#include "common/mysql/hosts.h"
#include "common/mysql/source.h"
#include "common/service/deadlines.h"
#include "common/service/failpoint.h"
#include "common/service/log.h"
#include "common/service/vitals.h"
#include "loader/cascade_groups.h"
#include "loader/pause.h"
#include "loader/rejections.h"
#include "loader/setup.h"
#include "loader/stream.h"

namespace binlogsync::loader {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// A catch-up must gain on the main stream.
constexpr int kCatchUpBatchesPerTurn = 4;

// Then the miner starts anyway, before the source can purge what the copy will need.
constexpr auto kLongestCopyWithoutStaging = 30s;

// A lock that is held for longer belongs to a process that is alive.
std::chrono::milliseconds LongestTakeover() { return deadlines::Takeover() * 4 / 3 + 500ms; }

// What lasts from one attempt to the next.
struct Memory {
  std::optional<Position> goal_position;
  bool distrusts_staging = false;
  std::pair<std::int64_t, std::int64_t> superseded_at;  // The epoch and segment, the last time.
  bool expects_rejections = false;
  std::string applied;  // For messages.
};

// One attempt at the loader's work, from the state stored in the target. Any failure ends it.
class Loader {
 public:
  Loader(const Config& config, Target& target, std::optional<Checkpoint> stored, const LoaderOptions& options,
         Memory& memory, CopyProgress& progress)
      : target_(target),
        options_(options),
        memory_(memory),
        checkpoint_(std::move(stored).value_or(Checkpoint())),
        tables_(config, target),
        copies_(tables_, options.goal == Goal::kNone ? Persistence::kDaemon : Persistence::kOneShot, progress) {
    tables_.reject_policy().is_careful = memory.expects_rejections;
    tables_.Follow(checkpoint_.stream);
    const bool is_first = checkpoint_.mapping_fingerprint.empty();
    if (!is_first && checkpoint_.mapping_fingerprint != MappingFingerprint(config))
      FollowConfig(tables_, copies_, checkpoint_);
    TakeResyncRequests(tables_, copies_, target_.Load(kResyncRecords));
    if (is_first) {
      StartFirst(tables_, checkpoint_);
    } else if (NothingToResume()) {
      StartAfresh(tables_, checkpoint_);
    } else if (memory_.applied.empty()) {
      if (options_.goal == Goal::kCaughtUp) {
        // The end of a source that is different, reset or behind could pass for reached.
        mysql::Connection source = mysql::ConnectToContinuing(config.source.address, checkpoint_.stream.applied());
        memory_.goal_position = mysql::CurrentPosition(source);
      }
      log::Info("resuming at {}", checkpoint_.stream.applied().ToString());
    }
    ReconcileCascadeGroups(tables_);
    Commit();
    Settle();
    tables_.telemetry().Publish(tables_, copies_);
  }

  bool Run(const std::stop_token& stop) {
    if (options_.goal == Goal::kTablesCreated) {
      CreateTargetTables(tables_);
      target_.Settle();
      return true;
    }
    if (options_.goal == Goal::kTablesCopied && CopyWithoutStaging(stop)) {
      ForgetErrors();
      return true;
    }
    staging_.emplace(options_.staging(), tables_.config().name);
    if (!LockStaging(stop)) return false;
    Stream main(Stream::Role::kMain, tables_, copies_, *staging_);
    Stream catch_up(Stream::Role::kCatchUp, tables_, copies_, *staging_);
    if (!StagingContinues()) Rewind();
    while (!stop.stop_requested()) {
      if (copies_.HasNews()) AdvanceCopies();
      bool is_busy = !IsGathering() && ApplyMain(main, stop);
      if (!copies_.HasNews()) is_busy = CatchUp(catch_up, stop) || is_busy;
      if (HasReachedGoal()) break;
      if (Clock::now() - chores_done_at_ > (is_busy ? 5s : 250ms)) DoChores(stop);
      is_busy = pause_.HoldIfReached(checkpoint_.stream.applied(), stop) || is_busy;
      if (!is_busy) Wait(stop);
    }
    Settle();
    tables_.telemetry().Publish(tables_, copies_);
    if (!stop.stop_requested()) target_.Maintain(/*is_last=*/true);
    staging_->Reclaim(checkpoint_.epoch, EarliestNeed().segment);
    if (HasReachedGoal()) ForgetErrors();
    return HasReachedGoal();
  }

 private:
  // A short run may reach its goal before the chores get to this.
  void ForgetErrors() {
    if (target_.Load(kErrorRecords).empty()) return;
    target_.Erase(kErrorRecords, "loader");
    if (staging_ && staging_->Describe().miner_error.empty()) target_.Erase(kErrorRecords, "miner");
    target_.Commit(std::nullopt);
    target_.Settle();
  }

  bool NothingToResume() {
    return copies_.empty() && tables_.stale_count() > 0 && std::ranges::none_of(tables_.all(), [](const auto& entry) {
             return entry.second.phase == TablePhase::kStreaming;
           });
  }

  // Two pipelines with one name and different targets would rewind each other's staging for ever.
  bool LockStaging(const std::stop_token& stop) {
    for (auto waited = 0ms; !staging_->TryLock(); waited += 50ms) {
      if (waited >= LongestTakeover()) {
        throw Error(
            ErrorCode::kStagingRefused,
            fmt::format("a loader for another target uses this staging under the name {}", tables_.config().name),
            "give each pipeline its own `name` in its config");
      }
      if (!SleepFor(50ms, stop)) return false;
    }
    return true;
  }

  // A short copy of a source that nobody writes to needs no binlog. Returns whether that made all tables whole.
  bool CopyWithoutStaging(const std::stop_token& stop) {
    const Clock::time_point deadline = Clock::now() + kLongestCopyWithoutStaging;
    while (tables_.stale_count() > 0 && Clock::now() < deadline) {
      if (copies_.HasNews()) {
        AdvanceCopies();
        continue;
      }
      if (!checkpoint_.catch_up) checkpoint_.catch_up = copies_.FormCatchUp();
      if (!(checkpoint_.catch_up ? PublishCopies() : SleepFor(2ms, stop))) break;
    }
    target_.Settle();
    if (tables_.stale_count() == 0) target_.Maintain(/*is_last=*/true);
    return tables_.stale_count() == 0;
  }

  void Commit() {
    const Position* overlap_end = tables_.overlap_end();
    if (overlap_end != nullptr && checkpoint_.stream.applied().Includes(*overlap_end)) tables_.SetOverlapEnd({});
    checkpoint_.stale_tables = tables_.stale_count();
    if (!copies_.catching_up()) checkpoint_.catch_up.reset();
    // Readers take a position to mean that every table equals the source there.
    if (tables_.stale_count() == 0 && tables_.overlap_end() == nullptr)
      target_.NotePosition(checkpoint_.stream.applied());
    target_.Commit(Serialize(checkpoint_));
    tables_.telemetry().Committed(checkpoint_);
    const Position committed = std::exchange(committing_, checkpoint_.stream.applied());
    if (committed != Position()) memory_.applied = committed.ToString();
  }

  void Settle() {
    target_.Settle();
    tables_.telemetry().Settled();
  }

  Stream::Outcome Apply(Stream& stream, StreamCursor& cursor, std::int64_t last, const std::stop_token& stop) {
    const Position* until = &cursor == &checkpoint_.stream ? pause_.until() : nullptr;
    const std::pair place(checkpoint_.epoch, cursor.segment);
    try {
      tables_.telemetry().BeginBatch();
      const Stream::Outcome outcome = stream.ApplyBatch(checkpoint_.epoch, cursor, last, until, stop);
      if (outcome != Stream::Outcome::kNothing) Commit();
      return outcome;
    } catch (const Error& error) {
      // Twice at one place, staging claims segments that it has lost.
      const bool has_hole =
          error.code() == ErrorCode::kSuperseded && std::exchange(memory_.superseded_at, place) == place;
      if ((error.code() != ErrorCode::kCorruptData && !has_hole) || memory_.distrusts_staging) throw;
      memory_.distrusts_staging = true;
      throw Error(ErrorCode::kSuperseded, error.what(), "none: the binlog is staged again");
    }
  }

  // Returns whether there is more to do at once.
  bool ApplyMain(Stream& stream, const std::stop_token& stop) {
    const Clock::time_point began = Clock::now();
    const Stream::Outcome outcome = Apply(stream, checkpoint_.stream, INT64_MAX, stop);
    if (outcome == Stream::Outcome::kDrained) next_batch_at_ = began + target_.batching().interval;
    is_drained_ = outcome != Stream::Outcome::kMore;
    return !is_drained_;
  }

  // Whether changes are left to gather for the next batch. No goal, copy or pause waits for that.
  [[nodiscard]] bool IsGathering() const {
    return options_.goal == Goal::kNone && copies_.empty() && pause_.until() == nullptr &&
           Clock::now() < next_batch_at_;
  }

  void AdvanceCopies() {
    ReconcileCascadeGroups(tables_);
    copies_.Advance(checkpoint_.stream);
    if (staging_ && WantedFilter() != filter_) Rewind();
    Commit();
    copies_.StartPrepared();
  }

  // Returns whether there is more to do at once.
  bool CatchUp(Stream& stream, const std::stop_token& stop) {
    if (copies_.empty()) return false;
    if (!checkpoint_.catch_up) checkpoint_.catch_up = copies_.FormCatchUp();
    const auto is_behind = [this] {
      return checkpoint_.catch_up && checkpoint_.catch_up->segment < checkpoint_.stream.segment;
    };
    for (int batch = 0; batch < kCatchUpBatchesPerTurn && is_behind(); ++batch) {
      Apply(stream, *checkpoint_.catch_up, checkpoint_.stream.segment, stop);
      failpoint::Pass("copy.after_catch_up_batch");
    }
    if (!checkpoint_.catch_up || is_behind()) return is_behind();
    return PublishCopies();
  }

  bool PublishCopies() {
    const bool is_level = checkpoint_.catch_up->segment == checkpoint_.stream.segment &&
                          !checkpoint_.stream.applied_ahead && !checkpoint_.catch_up->applied_ahead;
    const bool published = is_level && copies_.Publish(checkpoint_.stream);
    if (published) failpoint::Pass("copy.before_publish_commit");
    if (published || copies_.HasNews()) Commit();
    return published;
  }

  [[nodiscard]] bool HasReachedGoal() const {
    if (options_.goal == Goal::kNone || tables_.stale_count() > 0) return false;
    return options_.goal == Goal::kTablesCopied || checkpoint_.stream.applied().Includes(*memory_.goal_position);
  }

  void Wait(const std::stop_token& stop) {
    Settle();
    if (IsGathering()) {
      monitor::Tracker::Of(vitals::Stage::kLoader).Progressed();  // This backlog is wanted.
      SleepFor(std::min(250ms, std::chrono::ceil<std::chrono::milliseconds>(next_batch_at_ - Clock::now())), stop);
      return;
    }
    // Copies end with no word from staging.
    const std::chrono::milliseconds step = copies_.empty() ? 250ms : 2ms;
    for (auto waited = 0ms; waited < 250ms && !stop.stop_requested() && !copies_.HasNews(); waited += step) {
      if (staging_->WaitForMore(step)) return;
    }
    if (options_.check_miner && !copies_.HasNews()) options_.check_miner();
  }

  void DoChores(const std::stop_token& stop) {
    chores_done_at_ = Clock::now();
    if (const auto requests = target_.Load(kResyncRecords); !requests.empty()) {
      TakeResyncRequests(tables_, copies_, requests);
      if (NothingToResume()) StartAfresh(tables_, checkpoint_);
      if (checkpoint_.epoch == 0) Rewind();
      Commit();
      target_.Settle();
    }
    if (const auto requests = target_.Load(kRetryRecords); !requests.empty()) {
      RetryRejected(tables_, requests);
      Commit();
    }
    pause_.TakeRequest(stop);
    tables_.telemetry().Publish(tables_, copies_);
    if (Clock::now() - reclaimed_at_ < 1s) return;
    reclaimed_at_ = Clock::now();
    target_.Maintain(/*is_last=*/false);
    memory_.distrusts_staging = false;
    // Where rows may be set aside, more are likely to come, and each surprise costs an attempt.
    if (tables_.reject_policy().limit == 0 && copies_.empty() && is_drained_) {
      tables_.reject_policy().is_careful = memory_.expects_rejections = false;
    }
    vitals::Working();
    const staging::Contents contents = staging_->Describe();
    if (!Continues(contents)) return Rewind();
    if (const std::int64_t through = EarliestNeed().segment; through > contents.reclaimed_through) {
      staging_->Reclaim(checkpoint_.epoch, through);
    }
    // Here too the loader's own last error goes, now that it has worked for a moment.
    if (std::exchange(miner_error_, contents.miner_error) != contents.miner_error) {
      target_.Erase(kErrorRecords, "loader");
      contents.miner_error.empty() ? target_.Erase(kErrorRecords, "miner")
                                   : target_.Put(kErrorRecords, "miner", contents.miner_error);
      target_.Commit(std::nullopt);
    }
  }

  staging::Filter WantedFilter() {
    staging::Filter filter{tables_.config().source.selection};
    for (const TableName& name : tables_.index().unselected()) {
      const TableState& table = *tables_.Find(name);
      const bool is_users = table.phase == TablePhase::kRetired && table.target;
      if (!is_users) filter.also.push_back(name);
    }
    return filter;
  }

  [[nodiscard]] StreamCursor EarliestNeed() const {
    StreamCursor earliest = checkpoint_.stream;
    for (const std::optional<StreamCursor>& other : {checkpoint_.catch_up, copies_.EarliestNeed()}) {
      if (other && other->segment < earliest.segment) earliest = *other;
    }
    return earliest;
  }

  bool StagingContinues() {
    filter_ = WantedFilter();
    return !memory_.distrusts_staging && Continues(staging_->Describe());
  }

  [[nodiscard]] bool Continues(const staging::Contents& contents) const {
    const StreamCursor& cursor = checkpoint_.stream;
    return checkpoint_.epoch != 0 && contents.epoch == checkpoint_.epoch && contents.filter == filter_ &&
           contents.reclaimed_through <= EarliestNeed().segment &&
           (contents.complete_through > cursor.segment ||
            (contents.complete_through == cursor.segment && contents.end == cursor.at));
  }

  // The target is the truth: the miner stages anew from the earliest point that anything here needs.
  void Rewind() {
    const ResumePoint start = EarliestNeed().at;
    if (checkpoint_.epoch != 0)
      log::Info("asking the miner to stage the binlog again from {}", start.position.ToString());
    filter_ = WantedFilter();
    checkpoint_.epoch = staging_->Rewind(start, filter_);
    const auto rewind = [&start](StreamCursor& cursor) {
      const Position applied = cursor.applied();
      cursor = {0, start, start.position.Includes(applied) ? std::nullopt : std::optional(applied)};
    };
    rewind(checkpoint_.stream);
    if (checkpoint_.catch_up) rewind(*checkpoint_.catch_up);
    copies_.Rewind(start);
    failpoint::Pass("rewind.before_commit");
    Commit();
  }

  Target& target_;
  const LoaderOptions& options_;
  Memory& memory_;
  Checkpoint checkpoint_;
  Position committing_ = checkpoint_.stream.applied();
  Tables tables_;
  Copies copies_;
  Pause pause_{target_};
  bool is_drained_ = false;
  std::optional<staging::Reader> staging_;
  staging::Filter filter_;
  std::optional<std::string> miner_error_;
  Clock::time_point next_batch_at_;
  Clock::time_point chores_done_at_ = Clock::now();
  Clock::time_point reclaimed_at_ = Clock::now();
};

// Returns false if the stop came first.
bool BecomeOnlyLoader(Target& target, Goal goal, const std::stop_token& stop) {
  for (auto waited = 0ms; !target.TryLock(); waited += 50ms) {
    if (waited >= LongestTakeover() && goal != Goal::kNone) {
      throw Error(ErrorCode::kTargetConflict, "another loader is running this pipeline",
                  "stop it, or use binlogsync wait");
    }
    if (waited == 3s) log::Info("another loader is running this pipeline; standing by");
    vitals::Working(vitals::Mode::kStandby);
    if (!SleepFor(50ms, stop)) return false;
  }
  if (vitals::Read(vitals::Stage::kLoader).mode == vitals::Mode::kStandby) vitals::Working();
  return true;
}

// Returns whether the goal was reached.
bool AttemptOnce(const Config& config, const LoaderOptions& options, Memory& memory, CopyProgress& progress,
                 const std::stop_token& stop) {
  const std::unique_ptr<Target> target = OpenTarget(config);
  if (!BecomeOnlyLoader(*target, options.goal, stop)) return false;
  std::optional<Checkpoint> stored;
  if (const std::optional<std::string> text = target->LoadCheckpoint()) stored = ParseCheckpoint(*text);
  Config settled = config;
  if (!stored || (options.goal == Goal::kCaughtUp && !memory.goal_position)) {
    mysql::Connection source =
        mysql::ConnectPreferring(config.source.address, stored ? stored->stream.applied() : Position());
    settled.source.selection.ignore_case = mysql::IgnoresNameCase(source);
    if (!memory.goal_position) memory.goal_position = mysql::CurrentPosition(source);
  } else {
    settled.source.selection.ignore_case = stored->selection.ignore_case;
  }
  return Loader(settled, *target, std::move(stored), options, memory, progress).Run(stop);
}

// A first refusal is no failure yet: the work is done again at once, minding each row.
bool AttemptUntilCareful(const Config& config, const LoaderOptions& options, Memory& memory, CopyProgress& progress,
                         const std::stop_token& stop) {
  while (true) {
    try {
      return AttemptOnce(config, options, memory, progress, stop);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kTargetRefused || stop.stop_requested() ||
          std::exchange(memory.expects_rejections, true))
        throw;
      log::Debug("trying again, minding each row: {}", error.what());
    }
  }
}

// For `binlogsync wait` to tell.
void RecordError(const Config& config, const Error& error) try {
  const std::unique_ptr<Target> target = OpenTarget(config);
  target->Put(kErrorRecords, "loader", error.Describe());
  target->Commit(std::nullopt);
  target->Settle();
} catch (const Error& failure) {
  log::Debug("the error was not recorded in the target: {}", failure.what());
}

}  // namespace

bool RunLoader(const Config& config, const LoaderOptions& options, CopyProgress& progress,
               const std::stop_token& stop) {
  const vitals::WorkLoop loop(vitals::Stage::kLoader);
  Memory memory;
  bool reached = false;
  KeepTrying("loader", options.goal == Goal::kNone ? Persistence::kDaemon : Persistence::kOneShot, stop, [&] {
    try {
      reached = AttemptUntilCareful(config, options, memory, progress, stop);
    } catch (const Error& error) {
      if (stop.stop_requested()) return;
      if (IsTransient(error.code())) throw;
      const bool is_of_rows = error.code() == ErrorCode::kTargetRefused || error.code() == ErrorCode::kKeyCollision ||
                              error.code() == ErrorCode::kSchemaMismatch || error.code() == ErrorCode::kTargetConflict;
      const Error placed =
          is_of_rows && !memory.applied.empty() ? error.Within("stopped after " + memory.applied) : error;
      RecordError(config, placed);
      throw Error(placed);
    }
  });
  return reached;
}

}  // namespace binlogsync::loader
