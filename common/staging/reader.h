#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/model/selection.h"
#include "common/postgres/connection.h"
#include "common/staging/segment.h"

namespace binlogsync::staging {

// Whose rows the miner stages.
struct Filter {
  Selection selection;
  std::vector<TableName> also;  // Sorted: unselected tables whose changes cascade into selected ones.

  bool operator==(const Filter&) const = default;
};

// What staging holds for a pipeline.
struct Contents {
  std::int64_t epoch = 0;  // Random, and new after each rewind. Zero if nothing was ever asked for or staged.
  Filter filter;
  std::int64_t reclaimed_through = 0;  // Segments up to this one are gone.
  std::int64_t complete_through = 0;   // The last segment that ends a transaction.
  std::string miner_error;             // Why the miner is stopped, with the remedy; empty if it is not.
  // The `end` of segment `complete_through`, or the epoch's start. A crash of staging can lose segments that are then
  // staged again with other cuts, so a reader that has them all by number must still compare this with its own.
  ResumePoint end;
};

// The loader's side of one pipeline's staging. Creates the tables if they are missing.
class Reader {
 public:
  Reader(const std::string& connection, std::string pipeline);

  // Makes this the only loader that reads the pipeline's staging, unless there is one.
  bool TryLock() { return connection_.TryLock("binlogsync reader " + pipeline_); }

  // A damaged description counts as that of an empty staging.
  Contents Describe();

  // Discards all segments and has the miner stage anew from `start`. Returns the new epoch.
  std::int64_t Rewind(const ResumePoint& start, const Filter& filter);

  // The segments after number `after`, up to about `max_bytes` of records but at least one if there is any. Only parts
  // of transactions that are staged whole are returned. Throws kSuperseded if the epoch is over or staging no longer
  // has those segments, and kCorruptData if one is damaged.
  std::vector<Segment> Fetch(std::int64_t epoch, std::int64_t after, std::size_t max_bytes);

  // Returns true once the miner has staged something since the last call, or false after `timeout`.
  bool WaitForMore(std::chrono::milliseconds timeout);

  // Gives back the space of the segments up to number `through`. Costs a round trip, so call it about once a second.
  void Reclaim(std::int64_t epoch, std::int64_t through);

 private:
  // From the one chunk that holds segment `after` + 1. Returns how far staging is complete.
  std::int64_t FetchFromChunk(std::int64_t epoch, std::int64_t after, std::size_t max_bytes, std::vector<Segment>& out);

  postgres::Connection connection_;
  std::string pipeline_;
  std::int64_t chunk_ = 0;  // The one read last, which most likely holds the next segment too.
  bool notified_ = false;
};

}  // namespace binlogsync::staging
