#include "common/mysql/history.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <sstream>

#include "common/model/bytes.h"
#include "common/model/copy_anew.h"
#include "common/mysql/source.h"

namespace binlogsync::mysql {
namespace {

// MySQL sends a transaction before it has committed. Such a one is listed as "uuid:5#thread".
GtidSet GtidsInBinlog(Connection& source) {
  std::string owned = source.QueryValue("SELECT @@global.gtid_owned");
  for (std::size_t at = owned.find('#'); at != std::string::npos; at = owned.find('#', at)) {
    owned.erase(at, owned.find_first_not_of("0123456789", at + 1) - at);
  }
  GtidSet gtids = GtidSet::Parse(source.QueryValue("SELECT @@global.gtid_executed"));
  gtids.Add(GtidSet::Parse(owned));
  return gtids;
}

// The binlog's state has the last number of each writer of each domain. A server whose binlog begins exactly after a
// transaction knows it only as the last one that it replicated.
bool MariadbHas(Connection& source, const GtidSet& logged, const GtidSet& wanted) {
  const Row state = source.Query("SELECT @@global.gtid_binlog_state, @@global.gtid_slave_pos").at(0);
  GtidSet::Intervals writers;
  std::istringstream list(state.at(0).value_or(""));
  for (std::string text; std::getline(list, text, ',');) {
    const GtidSet writer = GtidSet::Parse(text);
    writers.insert(writer.by_origin().begin(), writer.by_origin().end());
  }
  const GtidSet replicated = GtidSet::Parse(state.at(1).value_or(""));
  return std::ranges::all_of(wanted.by_origin(), [&](const auto& entry) {
    const Gtid gtid{entry.first, entry.second.back().last};
    if (const auto writer = writers.find(gtid.origin); writer != writers.end()) {
      return writer->second.back().last >= gtid.number;
    }
    return std::ranges::count(replicated.by_origin(), entry) != 0 && logged.Contains(gtid);
  });
}

bool Reaches(Connection& source, const Position& end, const Position& position) {
  if (!end.gtids || !position.gtids) return end.Includes(position);
  if (source.is_mariadb()) return MariadbHas(source, *end.gtids, *position.gtids);
  return end.Includes(position) || GtidsInBinlog(source).Contains(*position.gtids);
}

// Of a position on this very server. After a reset the same names, offsets and GTIDs are given out again.
bool WasReset(Connection& source, const Position& read) {
  const std::vector<Position> files = ListBinlogFiles(source);
  const auto file = std::ranges::find(files, read.file, &Position::file);
  if (file == files.end()) return BinlogFileNumber(read.file) > BinlogFileNumber(files.back().file);
  if (file->offset < read.offset) return true;
  const std::uint32_t created = read.file_time == 0 ? 0 : BinlogFileTime(source, read);
  return created != 0 && created != read.file_time;
}

}  // namespace

std::vector<Position> ListBinlogFiles(Connection& source) {
  std::vector<Position> files;
  for (const Row& row : source.Query("SHOW BINARY LOGS")) {
    files.push_back({row.at(0).value_or(""), std::stoull(row.at(1).value_or("0"))});
  }
  if (files.empty()) throw Error(ErrorCode::kSourceUnavailable, "the source lists no binlog file");
  return files;
}

// A dump opens with a rotation and the file's format description, whose header begins with its time. With no server
// id, it evicts no other dump.
std::uint32_t BinlogFileTime(Connection& source, const Position& position) try {
  Connection dump = ConnectAgain(source);
  dump.Query("SET @master_binlog_checksum = 'CRC32', @source_binlog_checksum = 'CRC32', @mariadb_slave_capability = 4");
  DumpRequest request{.file = position.file};
  if (position.offset <= std::numeric_limits<std::uint32_t>::max()) request.offset = position.offset;
  dump.StartDump(request);
  dump.NextEvent();
  return static_cast<std::uint32_t>(Cursor(dump.NextEvent()).LittleEndian(sizeof(std::uint32_t)));
} catch (const ServerError& error) {
  if (IsTransient(error.code())) throw;
  return 0;
}

Fate FateOf(Connection& source, const Position& position) {
  const bool is_read_only = IsReadOnly(source);  // First, since a replica catches up before it is promoted.
  if (Reaches(source, CurrentPosition(source), position)) return Fate::kKept;
  return is_read_only ? Fate::kAwaited : Fate::kLost;
}

void RequireHistory(Connection& source, const Position& read) {
  const Position end = CurrentPosition(source);
  const auto refuse = [&](std::string_view cause, std::string_view first_choice) {
    throw OtherHistory(fmt::format("{}: it is at {}, and {} has been read", cause, end.ToString(), read.ToString()),
                       fmt::format("{}{}", first_choice, kCopyAnew));
  };
  const bool has_gtids = read.gtids && end.gtids;
  if (read.server == end.server) {
    if (WasReset(source, read)) refuse("the source's binlog was reset or has lost its end", "");
  } else if (!has_gtids) {
    refuse("the source is another server, and without GTIDs positions do not carry over",
           "point source.url at the first server, or ");
  }
  if (has_gtids && !Reaches(source, end, read)) {
    refuse("the source lacks transactions that were read before", "let it catch up if it is a replica, or ");
  }
}

}  // namespace binlogsync::mysql
