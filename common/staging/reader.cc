#include "common/staging/reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "common/service/failpoint.h"
#include "common/staging/payloads.h"
#include "common/staging/tables.h"

namespace binlogsync::staging {
namespace {

using postgres::Query;

// The limit keeps a chunk of tiny segments from being summed to its end for every batch.
std::string SelectSegments(std::int64_t chunk) {
  return fmt::format(R"(
    SELECT number, {} FROM (
      SELECT number, payload, sum(size) OVER (ORDER BY number ROWS UNBOUNDED PRECEDING) - size AS before FROM {}
      WHERE number > $3
        AND number <= (SELECT complete_through FROM binlogsync.staging_pipelines WHERE pipeline = $1 AND epoch = $2)
      ORDER BY number LIMIT 4096) segments
    WHERE before < $4)",
                     PayloadUnlessLong(), ChunkTable(chunk));
}

// A segment's positions take memory too.
std::size_t WeightOf(const Segment& segment) { return segment.records.size() + sizeof segment; }

}  // namespace

Reader::Reader(const std::string& connection, std::string pipeline)
    : connection_(ConnectToStaging(connection)), pipeline_(std::move(pipeline)) {
  EnsurePipeline(connection_, pipeline_);
  connection_.Execute("LISTEN " + StagedChannel(pipeline_));
}

Contents Reader::Describe() try { return ReadContents(connection_, pipeline_); } catch (const Error& error) {
  if (error.code() != ErrorCode::kCorruptData) throw;
  return {};
}

std::int64_t Reader::Rewind(const ResumePoint& start, const Filter& filter) {
  EnsurePipeline(connection_, pipeline_);
  failpoint::Pass("rewind.before_epoch");
  const std::int64_t epoch = OpenEpoch(connection_, pipeline_, start, filter, /*only_first=*/false);
  failpoint::Pass("rewind.after_epoch");
  chunk_ = 0;
  DropSpentChunks(connection_, pipeline_);
  return epoch;
}

std::vector<Segment> Reader::Fetch(std::int64_t epoch, std::int64_t after, std::size_t max_bytes) {
  // A loader that never has to wait would otherwise let notifications pile up.
  notified_ = connection_.WaitForNotification({}) || notified_;
  std::vector<Segment> segments;
  for (std::size_t bytes = 0;;) {
    const std::size_t had = segments.size();
    const std::int64_t complete_through =
        FetchFromChunk(epoch, after + std::ssize(segments), max_bytes - bytes, segments);
    for (const Segment& segment : std::span(segments).subspan(had)) bytes += WeightOf(segment);
    if (after + std::ssize(segments) >= complete_through || bytes >= max_bytes) return segments;
  }
}

std::int64_t Reader::FetchFromChunk(std::int64_t epoch, std::int64_t after, std::size_t max_bytes,
                                    std::vector<Segment>& out) {
  static const std::string kSelectState = fmt::format(
      "SELECT complete_through, {} FROM binlogsync.staging_pipelines"
      " WHERE pipeline = $1 AND epoch = $2 AND $3 BETWEEN reclaimed_through AND complete_through",
      ChunkHolding("$3::bigint + 1"));
  const std::size_t budget = std::clamp<std::size_t>(max_bytes, 1, std::size_t{1} << 40);
  for (;;) {
    std::vector<Query> queries{{kSelectState, {pipeline_, epoch, after}}};
    const std::int64_t guess = std::exchange(chunk_, 0);
    if (guess != 0) queries.push_back({SelectSegments(guess), {pipeline_, epoch, after, budget}});
    const std::vector<postgres::Result> results = RunInEpoch(connection_, queries);
    if (results[0].rows() == 0) ThrowSuperseded();
    const std::int64_t complete_through = results[0].Integer(0, 0);
    chunk_ = results[0].Integer(0, 1);
    if (complete_through == after) return complete_through;
    if (chunk_ == 0) ThrowSuperseded();
    if (chunk_ != guess) continue;

    const postgres::Result& rows = results[1];
    if (rows.rows() == 0) ThrowSuperseded();
    for (int row = 0; row < rows.rows(); ++row) {
      if (rows.Integer(row, 0) != after + 1 + row) ThrowSuperseded();
      const std::int64_t number = after + 1 + row;
      out.push_back(rows.IsNull(row, 1) ? FetchSegment(connection_, chunk_, number)
                                        : UnpackSegment(number, rows.Bytes(row, 1)));
    }
    return complete_through;
  }
}

bool Reader::WaitForMore(std::chrono::milliseconds timeout) {
  return std::exchange(notified_, false) || connection_.WaitForNotification(timeout);
}

void Reader::Reclaim(std::int64_t epoch, std::int64_t through) {
  const Query advance{
      "UPDATE binlogsync.staging_pipelines SET reclaimed_through = least($3, complete_through)"
      " WHERE pipeline = $1 AND epoch = $2 AND reclaimed_through < $3",
      {pipeline_, epoch, through}};
  RunInEpoch(connection_, {&advance, 1});
  failpoint::Pass("loader.after_reclaim");
  chunk_ = 0;
  DropSpentChunks(connection_, pipeline_);
}

}  // namespace binlogsync::staging
