#include "miner/dump.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <random>

#include "common/mysql/history.h"
#include "common/mysql/source.h"
#include "common/service/deadlines.h"
#include "common/service/log.h"
#include "miner/binlog/gtid_events.h"

namespace binlogsync {
namespace {

GtidSet PurgedGtids(mysql::Connection& source, const Position& oldest_file) {
  return GtidSet::Parse(source.QueryValue(
      source.is_mariadb() ? fmt::format("SELECT BINLOG_GTID_POS({}, 4)", mysql::QuoteText(oldest_file.file))
                          : "SELECT @@global.gtid_purged"));
}

class SourceHistory {
 public:
  SourceHistory(mysql::Connection& source, const Position& end)
      : source_(source), end_(end), files_(mysql::ListBinlogFiles(source)) {}

  [[nodiscard]] bool ResumesByGtid(const Position& position) const { return position.gtids && end_.gtids; }

  // What the source no longer has after `position`; empty if it has it all.
  [[nodiscard]] std::string PurgedAfter(const Position& position) const {
    if (position.server == end_.server && Find(position) != nullptr &&
        (source_.is_mariadb() || !ResumesByGtid(position))) {
      return "";
    }
    if (!ResumesByGtid(position)) return fmt::format("its oldest file is {}", files_.front().file);
    const GtidSet purged = PurgedGtids(source_, files_.front());
    if (position.gtids->Contains(purged)) return "";
    return fmt::format("its oldest file is {}, which begins after GTIDs {}", files_.front().file, purged.ToString());
  }

 private:
  [[nodiscard]] const Position* Find(const Position& position) const {
    const auto found = std::ranges::find(files_, position.file, &Position::file);
    return found == files_.end() ? nullptr : &*found;
  }

  mysql::Connection& source_;
  const Position& end_;
  std::vector<Position> files_;
};

binlog::DumpPlan PlanDump(mysql::Connection& source, const staging::Checkpoint& checkpoint, const Position& end) {
  const SourceHistory history(source, end);
  binlog::DumpPlan plan{end.server, checkpoint.point.position};
  if (const std::optional<Position>& oldest = checkpoint.point.oldest_prepared; oldest && !checkpoint.prepared) {
    if (history.PurgedAfter(*oldest).empty()) {
      plan.rereads_from = oldest;
      if (!plan.staged.gtids) plan.rereads_from->gtids.reset();
    } else {
      log::Warning("miner: an XA transaction was prepared at {}, which is purged; its commit will cause a new copy",
                   oldest->ToString());
    }
  }
  const Position& first = plan.rereads_from ? *plan.rereads_from : plan.staged;
  if (!history.ResumesByGtid(first) && first.offset > std::numeric_limits<std::uint32_t>::max()) {
    plan.rereads_from = Position{first.file, binlog::kFirstEventOffset, std::nullopt, first.server};
  }
  // A change of gtid_mode begins a new file.
  if (end.gtids && !plan.staged.gtids && !source.is_mariadb()) {
    plan.upgrade = {BinlogFileNumber(end.file), PurgedGtids(source, {})};
  }
  return plan;
}

// A new one for each dump, because the server makes a dump wait for the end of an earlier one with the same id.
std::uint32_t RandomServerId() {
  std::random_device random;
  return std::uniform_int_distribution<std::uint32_t>(1U << 30, std::numeric_limits<std::uint32_t>::max())(random);
}

}  // namespace

void RequireResumable(mysql::Connection& source, const Position& staged) {
  mysql::RequireHistory(source, staged);
  const Position end = mysql::CurrentPosition(source);
  if (const std::string purged = SourceHistory(source, end).PurgedAfter(staged); !purged.empty()) {
    throw Error(ErrorCode::kBinlogPurged,
                fmt::format("the source has purged its binlog after {}: {}", staged.ToString(), purged),
                fmt::format("keep binlogs for longer, and {}", kCopyAnew));
  }
}

binlog::DumpPlan StartDump(mysql::Connection& source, const staging::Checkpoint& checkpoint, const Position& end,
                           std::uint32_t server_id) {
  binlog::DumpPlan plan = PlanDump(source, checkpoint, end);
  const Position& first = plan.rereads_from ? *plan.rereads_from : plan.staged;
  // MySQL 8.0.26 renamed the variables. Capability 4 asks MariaDB for its own events as they are.
  std::string settings = fmt::format(
      "SET @master_binlog_checksum = 'CRC32', @source_binlog_checksum = 'CRC32', @master_heartbeat_period = {0},"
      " @source_heartbeat_period = {0}, @mariadb_slave_capability = 4",
      std::chrono::nanoseconds(deadlines::Pulse()).count());
  mysql::DumpRequest request{.server_id = server_id != 0 ? server_id : RandomServerId()};
  if (!first.gtids || !end.gtids) {
    request.file = first.file;
    request.offset = static_cast<std::uint32_t>(first.offset);
  } else if (source.is_mariadb()) {
    // Unless it is strict, a server whose binlog lacks the position itself starts at the next transaction that it has.
    settings += ", @slave_gtid_strict_mode = 1, @slave_connect_state = " + mysql::QuoteText(first.gtids->ToString());
  } else {
    request.encoded_gtids = binlog::EncodeGtids(*first.gtids);
  }
  source.Query(settings);
  source.StartDump(request);
  return plan;
}

}  // namespace binlogsync
