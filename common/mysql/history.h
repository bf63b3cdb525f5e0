#pragma once

#include <vector>

#include "common/model/position.h"
#include "common/mysql/connection.h"

// Whether a server's binlog is the one that a position was taken from, or carries it on.
namespace binlogsync::mysql {

// The files that the source has, oldest first, each at its end.
std::vector<Position> ListBinlogFiles(Connection& source);

// For Position::file_time of a position of this server. It takes a connection of its own. Zero if the server does
// not send the file.
std::uint32_t BinlogFileTime(Connection& source, const Position& position);

enum class Fate {
  kKept,     // The server has logged them all.
  kAwaited,  // It lacks some, but is read-only, and so may be a replica that is behind.
  kLost,     // It takes writes without them.
};

// Of the transactions before `position`. Unlike Position::Includes, it is not misled by a MariaDB that has given the
// numbers of lost transactions to others.
Fate FateOf(Connection& source, const Position& position);

class OtherHistory : public Error {
 public:
  OtherHistory(const std::string& cause, std::string remedy)
      : Error(ErrorCode::kSourceUnsuitable, cause, std::move(remedy)) {}
};

// Throws OtherHistory, with the next step, for a server that is different, reset, or behind `read`.
void RequireHistory(Connection& source, const Position& read);

}  // namespace binlogsync::mysql
