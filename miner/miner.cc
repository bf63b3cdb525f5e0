#include "miner/miner.h"

#include <algorithm>
#include <utility>

#include "common/monitor/tracker.h"
#include "common/mysql/hosts.h"
#include "common/mysql/source.h"
#include "common/service/abandonable.h"
#include "common/service/log.h"
#include "common/service/vitals.h"
#include "common/staging/rewind_watch.h"
#include "common/staging/writer.h"
#include "miner/binlog/assembler.h"
#include "miner/dump.h"
#include "miner/event_queue.h"
#include "miner/lookout.h"
#include "miner/staging_store.h"

namespace binlogsync {
namespace {

using namespace std::chrono_literals;

// The least time between segments: a busy source would otherwise cost staging a commit for each of its own.
constexpr std::chrono::milliseconds kLiveCutInterval = 1ms;
// The same where nobody is waiting for the segment: it only moves the position, or the miner is catching up.
constexpr std::chrono::milliseconds kLazyCutInterval = 50ms;
constexpr std::size_t kCatchUpBatchBytes = std::size_t{256} << 10;

bool IsOfStaging(ErrorCode code) {
  return code == ErrorCode::kStagingUnavailable || code == ErrorCode::kStagingRefused ||
         code == ErrorCode::kNewerFormat || code == ErrorCode::kSuperseded;
}

// An event begins with its time, which is zero if the server made it up for the dump.
void NoteEvent(std::string_view event) {
  if (event.size() < sizeof(std::uint32_t) || binlog::IsHeartbeat(event)) return;
  monitor::Tracker& tracker = monitor::Tracker::Of(vitals::Stage::kMiner);
  tracker.Progressed();
  const auto seconds = static_cast<std::int64_t>(Cursor(event).LittleEndian(sizeof(std::uint32_t)));
  if (seconds != 0) tracker.Holds(seconds * std::micro::den);
}

void RequireMinable(mysql::Connection& source, const staging::Filter& filter, const Position& staged) {
  mysql::RequireRowBinlog(source);
  mysql::RequireLoggedDatabases(source, filter.selection);
  RequireResumable(source, staged);
}

void Feed(std::string_view batch, binlog::Assembler& assembler, const std::stop_token& stop) {
  bool is_noted = false;
  for (Cursor in(batch); !in.empty() && !stop.stop_requested();) {
    const mysql::Piece piece = EventQueue::ReadPiece(in);
    if (!std::exchange(is_noted, true)) {
      piece.is_first ? NoteEvent(piece.bytes) : monitor::Tracker::Of(vitals::Stage::kMiner).Progressed();
    }
    const bool is_whole = piece.is_first && piece.is_last;
    is_whole ? assembler.Feed(piece.bytes) : assembler.FeedPiece(piece.bytes, piece.is_last);
  }
}

// A pipeline's one miner, for as long as its connections to staging last.
class Miner {
 public:
  Miner(const Config& config, const std::string& staging_connection, Persistence persistence,
        const std::stop_token& stop)
      : config_(config),
        staging_connection_(staging_connection),
        persistence_(persistence),
        stop_(stop),
        writer_(RunAbandonable(stop, [staging_connection, name = config.name, cap = config.staging.max_bytes] {
          return staging::Writer(staging_connection, name, cap);
        })) {}

  void Run() {
    const std::stop_callback interrupt(stop_, [this] { writer_.Interrupt(); });
    if (!writer_.TryLock()) {
      log::Info("miner: another miner has pipeline {}; standing by", config_.name);
      vitals::Working(vitals::Mode::kStandby);
      while (SleepFor(100ms, stop_) && !writer_.TryLock()) {
      }
      vitals::Working();
    }
    const auto watch = RunAbandonable(stop_, [connection = staging_connection_, name = config_.name] {
      return std::make_unique<staging::RewindWatch>(connection, name);
    });
    while (!stop_.stop_requested()) {
      std::stop_source epoch_over = watch->Arm();
      const std::stop_callback forward(stop_, [&epoch_over] { epoch_over.request_stop(); });
      MineEpoch(epoch_over.get_token());
    }
  }

 private:
  // Retries what fails on the source's side. A failure of staging needs new connections, so it is thrown.
  void MineEpoch(const std::stop_token& over) {
    std::exception_ptr staging_failure;
    bool is_first_try = true;
    KeepTrying("miner", persistence_, over, [&] {
      try {
        std::optional<staging::Writer::Assignment> assignment = writer_.Resume();
        if (std::exchange(is_first_try, false)) writer_.PublishError("");
        MineOrPublishError(std::move(assignment), over);
      } catch (const Error& error) {
        if (!IsOfStaging(error.code())) throw;
        // A write can meet a rewind before its notification has arrived.
        if (error.code() != ErrorCode::kSuperseded || SleepFor(100ms, over)) staging_failure = std::current_exception();
      }
    });
    if (staging_failure) std::rethrow_exception(staging_failure);
  }

  void MineOrPublishError(std::optional<staging::Writer::Assignment> assignment, const std::stop_token& over) {
    try {
      Mine(std::move(assignment), over);
    } catch (const Error& error) {
      if (IsOfStaging(error.code()) || over.stop_requested()) throw;
      if (error.code() == ErrorCode::kCorruptData) writer_.DistrustHeld();
      const bool is_lasting = !IsTransient(error.code());
      // What an earlier run left in staging must not end this one if the loader is about to rewind.
      if (is_lasting && persistence_ == Persistence::kOneShot && !SleepFor(500ms, over)) return;
      writer_.PublishError(is_lasting ? error.Describe() : "");
      throw;
    }
  }

  void Mine(std::optional<staging::Writer::Assignment> assignment, const std::stop_token& over) {
    if (!assignment) assignment = StartAtTheEnd(over);
    const staging::Filter& filter = assignment->filter;
    const staging::Checkpoint& checkpoint = assignment->checkpoint;
    monitor::Tracker::Of(vitals::Stage::kMiner).Reached(checkpoint.point.position);
    // A listed host whose dump has failed is passed over until all have had their turn.
    const std::map<std::string, Error> failed = std::exchange(failed_hosts_, {});
    const auto connect = [address = config_.source.address, filter, failed](const Position& staged, bool is_following) {
      return mysql::ConnectToFollow(address, staged, [&](mysql::Connection& host) {
        const auto found = failed.find(host.address().Place());
        if (!is_following && found != failed.end()) throw Error(found->second);
        if (!is_following || mysql::ServerIdentity(host) != staged.server) RequireMinable(host, filter, staged);
      });
    };
    mysql::Connection source =
        RunAbandonable(over, [connect, staged = checkpoint.point.position] { return connect(staged, false); });
    failed_hosts_ = failed;
    const std::stop_callback interrupt(over, [&source] { source.Interrupt(); });
    writer_.ReleaseAllBut(binlog::PreparedBranches(checkpoint.prepared.value_or("")).ids());

    const Position end = mysql::CurrentPosition(source);
    StagingStore store(writer_, over);
    binlog::Assembler assembler(StartDump(source, checkpoint, end, config_.source.server_id), checkpoint.prepared,
                                filter, store);
    Announce(checkpoint.point.position, source.address());
    Lookout lookout([connect](const Position& staged) { return connect(staged, true); });
    EventQueue events(source);
    try {
      Follow(events, assembler, lookout, end, over);
      failed_hosts_.clear();
    } catch (const Error& error) {
      if (error.code() == ErrorCode::kSourceUnsuitable && !config_.source.address.more_hosts.empty()) {
        failed_hosts_.emplace(source.address().Place(), error);
      }
      if (error.code() == ErrorCode::kSourceUnavailable || error.code() == ErrorCode::kSourceUnsuitable)
        assembler.Flush();
      throw;
    }
  }

  staging::Writer::Assignment StartAtTheEnd(const std::stop_token& over) {
    mysql::Connection source = RunAbandonable(
        over, [address = config_.source.address] { return mysql::ConnectToBest(address, mysql::RequireRowBinlog); });
    const std::stop_callback interrupt(over, [&source] { source.Interrupt(); });
    staging::Filter filter{config_.source.selection};
    filter.selection.ignore_case = mysql::IgnoresNameCase(source);
    writer_.StartUnlessAsked({mysql::CurrentPosition(source)}, filter);
    std::optional<staging::Writer::Assignment> assignment = writer_.Resume();
    if (!assignment) throw Error(ErrorCode::kSuperseded, "staging was emptied");
    return std::move(*assignment);
  }

  // A miner that fails at one event comes by here every few seconds.
  void Announce(const Position& start, const mysql::Address& host) {
    const std::string line = fmt::format("miner: reading the binlog from {} on {}", start.ToString(), host.Place());
    if (std::exchange(announced_, line) != line) log::Write(log::Level::kInfo, line);
  }

  void Follow(EventQueue& events, binlog::Assembler& assembler, Lookout& lookout, const Position& end,
              const std::stop_token& over) {
    using Clock = std::chrono::steady_clock;
    Clock::time_point last_cut;
    bool is_live = false;
    while (!over.stop_requested()) {
      vitals::Beat();
      const bool is_awaited = is_live && assembler.has_records();
      Clock::time_point deadline = Clock::now() + (is_live ? 1000ms : 2ms);
      if (assembler.has_progress()) {
        const Clock::time_point due = last_cut + (is_awaited ? kLiveCutInterval : kLazyCutInterval);
        if (Clock::now() >= (events.IsDry() ? due : last_cut + kLazyCutInterval)) {
          assembler.Flush();
          last_cut = Clock::now();
          continue;
        }
        deadline = std::min(deadline, due);
      }

      const std::string_view batch = events.Take(is_live && !is_awaited ? 1 : kCatchUpBatchBytes, deadline, over);
      if (batch.empty() && !assembler.has_progress()) writer_.RequireSession();
      Feed(batch, assembler, over);
      if (batch.empty() && is_live && !assembler.has_progress()) {
        if (lookout.has_found_successor()) return log::Info("miner: another server has gone on without this one");
        lookout.IdleAt(assembler.position());
      }
      if (!is_live && !batch.empty() && assembler.position().Includes(end)) {
        is_live = true;
        vitals::Working();
        writer_.PublishError("");  // An idle source gives no segment to clear it.
      }
    }
  }

  const Config& config_;
  const std::string& staging_connection_;
  Persistence persistence_;
  std::stop_token stop_;
  staging::Writer writer_;
  std::string announced_;
  std::map<std::string, Error> failed_hosts_;
};

}  // namespace

void RunMiner(const Config& config, const std::string& staging_connection, Persistence persistence,
              const std::stop_token& stop) {
  const vitals::WorkLoop loop(vitals::Stage::kMiner);
  KeepTrying("miner", persistence, stop, [&] { Miner(config, staging_connection, persistence, stop).Run(); });
}

}  // namespace binlogsync
