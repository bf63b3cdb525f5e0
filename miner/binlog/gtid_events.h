#pragma once

#include <optional>
#include <string>

#include "common/model/position.h"
#include "miner/binlog/event.h"

namespace binlogsync::binlog {

// What the event that opens a group of events says of it.
struct GroupHeading {
  std::optional<Gtid> gtid;
  std::int64_t time = 0;       // Unix microseconds.
  bool is_begun = false;       // No BEGIN follows, yet the group lasts until a commit.
  bool prepares_xa = false;    // MariaDB only: MySQL says so with XA START.
  bool is_void_alter = false;  // The start or the rollback of a two-phase ALTER.
};

// Of any of the four kinds of GTID event.
GroupHeading ParseGroupHeading(const Event& event);

// MySQL's binary form of a set, as in a dump request and in a file's list of previous GTIDs.
std::string EncodeGtids(const GtidSet& gtids);
// Empty for a form that this release does not know.
std::optional<GtidSet> DecodeGtids(std::string_view encoded);

}  // namespace binlogsync::binlog
