#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/postgres/connection.h"
#include "common/staging/reader.h"

namespace binlogsync::staging {

// Where the miner carries on.
struct Checkpoint {
  ResumePoint point;
  // The miner's own list of the XA transactions that are prepared at `point`. Absent after a rewind.
  std::optional<std::string> prepared;
};

// The miner's side of one pipeline's staging. Writes throw kSuperseded once the epoch or the checkpoint is not theirs.
class Writer {
 public:
  Writer(const std::string& connection, std::string pipeline, std::uint64_t max_bytes);

  // Whether this is now the pipeline's one miner, as long as the writer lives.
  bool TryLock();

  // Opens the first epoch, unless the loader has been quicker.
  void StartUnlessAsked(const ResumePoint& start, const Filter& filter);

  struct Assignment {
    Filter filter;
    Checkpoint checkpoint;
  };

  // Takes up the current epoch, and discards the parts of an unfinished transaction. Empty if there is no epoch.
  std::optional<Assignment> Resume();

  // Stages a segment that ends a transaction, and wakes the loader.
  void Append(std::string_view records, const Checkpoint& end);

  // The parts of the open transaction, counted from zero, which the loader does not see yet.
  void AppendPart(std::string_view records);
  std::string ReadPart(std::size_t part);
  void KeepFirstParts(std::size_t count);

  // The parts of prepared XA transactions. A release takes effect together with the next Append.
  void Hold(std::uint64_t branch, std::size_t part, std::string_view records);
  std::string ReadHeld(std::uint64_t branch, std::size_t part);
  void Release(std::uint64_t branch) { released_.push_back(branch); }
  void ReleaseAllBut(const std::vector<std::uint64_t>& branches);
  // Has the next Resume go as after a rewind, so that they are all read from the binlog again.
  void DistrustHeld();

  // Whether the miner should wait for the loader. Never inside a transaction, which the loader could not consume.
  bool IsFull();

  // For Contents::miner_error.
  void PublishError(std::string_view error);

  // Throws if the server has ended the session, and with it the lock. Costs no round trip.
  void RequireSession() { connection_.WaitForNotification({}); }

  // Breaks off whatever another thread is waiting for, and spends the writer.
  void Interrupt() { connection_.Interrupt(); }

 private:
  void Write(std::string_view records, const Checkpoint* end);
  void OpenChunk();
  void UseChunk(std::int64_t chunk);
  void MeasureSealedChunks();
  void Insert(std::span<const postgres::Query> queries);
  void InsertLong(std::span<const postgres::Query> queries, std::size_t weight);

  postgres::Connection connection_;
  std::string pipeline_;
  std::string channel_;
  std::uint64_t max_bytes_;

  std::int64_t epoch_ = 0;
  std::int64_t written_through_ = 0;
  std::int64_t complete_through_ = 0;
  ResumePoint point_;
  std::string stored_point_;
  std::vector<std::uint64_t> released_;

  std::int64_t chunk_ = 0;
  std::uint64_t chunk_bytes_ = 0;
  std::uint64_t sealed_bytes_ = 0;  // Of the earlier chunks, when last measured.
  std::string packed_;
};

}  // namespace binlogsync::staging
