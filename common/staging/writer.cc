#include "common/staging/writer.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "common/model/buffers.h"
#include "common/service/failpoint.h"
#include "common/staging/payloads.h"
#include "common/staging/tables.h"

namespace binlogsync::staging {
namespace {

constexpr std::uint64_t kSmallestChunk = std::uint64_t{64} << 10;
constexpr std::uint64_t kLargestChunk = std::uint64_t{32} << 20;
constexpr std::uint64_t kRowOverheadBytes = 80;

std::string ArrayLiteral(const std::vector<std::uint64_t>& numbers) {
  std::string text;
  for (const std::uint64_t number : numbers) text += fmt::format("{}{}", text.empty() ? "" : ",", number);
  return "{" + text + "}";
}

// One statement, so one round trip, and no segment without its checkpoint.
std::string InsertSegment(std::int64_t chunk, std::string_view also_set, std::string_view returning) {
  return fmt::format(R"(
    WITH advanced AS (
      UPDATE binlogsync.staging_pipelines SET written_through = $3::bigint + 1 {}
      WHERE pipeline = $1 AND epoch = $2 AND written_through = $3 AND checkpoint = $4
      RETURNING written_through)
    INSERT INTO {} SELECT written_through, $5, $6 FROM advanced RETURNING {})",
                     also_set, ChunkTable(chunk), returning);
}

}  // namespace

Writer::Writer(const std::string& connection, std::string pipeline, std::uint64_t max_bytes)
    : connection_(ConnectToStaging(connection)),
      pipeline_(std::move(pipeline)),
      channel_(StagedChannel(pipeline_)),
      max_bytes_(max_bytes) {}

bool Writer::TryLock() { return connection_.TryLock("binlogsync miner " + pipeline_); }

void Writer::StartUnlessAsked(const ResumePoint& start, const Filter& filter) {
  OpenEpoch(connection_, pipeline_, start, filter, /*only_first=*/true);
}

std::optional<Writer::Assignment> Writer::Resume() {
  EnsurePipeline(connection_, pipeline_);
  Contents contents = ReadContents(connection_, pipeline_);
  epoch_ = contents.epoch;
  if (epoch_ == 0) return std::nullopt;
  const postgres::Result row = connection_.Run(
      "SELECT written_through, checkpoint, prepared FROM binlogsync.staging_pipelines"
      " WHERE pipeline = $1 AND epoch = $2 AND complete_through = $3",
      {pipeline_, epoch_, contents.complete_through});
  if (row.rows() == 0) ThrowSuperseded();
  written_through_ = row.Integer(0, 0);
  complete_through_ = contents.complete_through;
  point_ = contents.end;
  stored_point_ = row.Text(0, 1);
  released_.clear();
  KeepFirstParts(0);
  return Assignment{std::move(contents.filter),
                    {point_, row.IsNull(0, 2) ? std::nullopt : std::optional(row.Text(0, 2))}};
}

void Writer::Append(std::string_view records, const Checkpoint& end) { Write(records, &end); }

void Writer::AppendPart(std::string_view records) { Write(records, nullptr); }

void Writer::Write(std::string_view records, const Checkpoint* end) {
  using postgres::Param;
  PackSegment({written_through_ + 1, end != nullptr, point_, end != nullptr ? end->point : point_}, records, packed_);
  std::vector<postgres::Query> queries(1);
  std::vector<Param>& params = queries[0].params;
  const bool is_long = packed_.size() > kLongPayloadBytes;
  const std::size_t weight = records.size() + sizeof(Segment);
  params = {pipeline_,     epoch_, written_through_,
            stored_point_, weight, Param::Binary(is_long ? std::string_view() : packed_)};
  std::string end_point;
  if (end == nullptr) {
    queries[0].sql = InsertSegment(chunk_, "", "1");
  } else {
    queries[0].sql = InsertSegment(
        chunk_,
        ", complete_through = $3 + 1, checkpoint = $7, prepared = CASE WHEN $8 THEN $9::bytea END, miner_error = ''",
        "pg_notify($10, '')");
    end_point = end->point.Serialize();
    params.insert(params.end(), {end_point, end->prepared ? "true" : "false",
                                 Param::Binary(end->prepared ? std::string_view(*end->prepared) : ""), channel_});
    if (!released_.empty()) {
      queries.push_back(
          {"DELETE FROM binlogsync.staging_prepared WHERE pipeline = $1 AND epoch = $2 AND branch = ANY($3) AND"
           " (SELECT checkpoint FROM binlogsync.staging_pipelines WHERE pipeline = $1) = $4",
           {pipeline_, epoch_, ArrayLiteral(released_), end_point}});
    }
  }
  failpoint::Pass("miner.before_segment");
  is_long ? InsertLong(queries, weight) : Insert(queries);
  failpoint::Pass(end != nullptr ? failpoint::Name("miner.after_segment") : failpoint::Name("miner.after_part"));

  ++written_through_;
  if (end != nullptr) {
    complete_through_ = written_through_;
    point_ = end->point;
    stored_point_ = std::move(end_point);
    released_.clear();
  }
  chunk_bytes_ += packed_.size() + kRowOverheadBytes;
  Recycle(packed_);
  // At once rather than at the next write: the loader can drop only a chunk that has a successor.
  if (chunk_bytes_ >= std::clamp(max_bytes_ / 4, kSmallestChunk, kLargestChunk)) OpenChunk();
}

void Writer::Insert(std::span<const postgres::Query> queries) {
  if (RunInEpoch(connection_, queries)[0].rows() == 0) ThrowSuperseded();
}

// The queries insert the row with no payload.
void Writer::InsertLong(std::span<const postgres::Query> queries, std::size_t weight) {
  connection_.Execute("BEGIN");
  try {
    Insert(queries);
    connection_.Run(fmt::format("DELETE FROM {} WHERE number = $1", ChunkTable(chunk_)), {written_through_ + 1});
    CopyRowInto(connection_, ChunkTable(chunk_),
                std::to_array<std::string_view>({BigintField(written_through_ + 1), BigintField(weight), packed_}));
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kSuperseded) connection_.Execute("ROLLBACK");  // Only then is the session used on.
    throw;
  }
  connection_.Execute("COMMIT");
}

void Writer::OpenChunk() {
  const std::int64_t chunk = connection_.Run("SELECT nextval('binlogsync.staging_chunks_id_seq')").Integer(0, 0);
  failpoint::Pass("miner.before_chunk");
  // Payloads are compressed already, and a vacuum would only be in the way of the drop.
  connection_.Execute(fmt::format(R"(
    CREATE TABLE {0} (number bigint PRIMARY KEY, size bigint NOT NULL, payload bytea NOT NULL)
      WITH (autovacuum_enabled = off, toast.autovacuum_enabled = off);
    ALTER TABLE {0} ALTER payload SET STORAGE EXTERNAL;
    INSERT INTO binlogsync.staging_chunks (id, pipeline, epoch, first_segment) VALUES ({1}, {2}, {3}, {4});
    UPDATE binlogsync.staging_chunks SET bytes = coalesce(pg_total_relation_size(to_regclass('{5}')), 0) WHERE id = {6})",
                                  ChunkTable(chunk), chunk, postgres::QuoteText(pipeline_), epoch_,
                                  written_through_ + 1, ChunkTable(chunk_), chunk_));
  failpoint::Pass("miner.after_chunk");
  UseChunk(chunk);
}

void Writer::UseChunk(std::int64_t chunk) {
  connection_.ForgetPrepared();
  chunk_ = chunk;
  chunk_bytes_ = connection_.Run("SELECT pg_total_relation_size(to_regclass($1))", {ChunkTable(chunk)}).Integer(0, 0);
  MeasureSealedChunks();
}

void Writer::MeasureSealedChunks() {
  const postgres::Query sum{
      "SELECT sum(bytes)::bigint FROM binlogsync.staging_chunks WHERE pipeline = $1 AND epoch = $2 AND id <> $3",
      {pipeline_, epoch_, chunk_}};
  sealed_bytes_ = RunInEpoch(connection_, {&sum, 1})[0].Integer(0, 0);
}

bool Writer::IsFull() {
  const auto is_over = [this] { return sealed_bytes_ > 0 && sealed_bytes_ + chunk_bytes_ >= max_bytes_; };
  if (written_through_ > complete_through_ || !is_over()) return false;
  DropSpentChunks(connection_, pipeline_);
  MeasureSealedChunks();
  return is_over();
}

std::string Writer::ReadPart(std::size_t part) {
  const std::int64_t number = complete_through_ + 1 + static_cast<std::int64_t>(part);
  const std::int64_t chunk = connection_.Run("SELECT " + ChunkHolding("$3"), {pipeline_, epoch_, number}).Integer(0, 0);
  return FetchSegment(connection_, chunk, number).records;
}

void Writer::KeepFirstParts(std::size_t count) {
  const std::int64_t last = complete_through_ + static_cast<std::int64_t>(count);
  const std::int64_t chunk =
      connection_.Run("SELECT " + ChunkHolding("$3"), {pipeline_, epoch_, last + 1}).Integer(0, 0);
  if (last < written_through_) {
    // The later statements act only if the first did.
    constexpr std::string_view kIfCut =
        "EXISTS (SELECT 1 FROM binlogsync.staging_pipelines WHERE pipeline = $1 AND epoch = $2 AND written_through = "
        "$3)";
    const std::vector<postgres::Query> queries{
        {"UPDATE binlogsync.staging_pipelines SET written_through = $3"
         " WHERE pipeline = $1 AND epoch = $2 AND written_through = $4 AND checkpoint = $5",
         {pipeline_, epoch_, last, written_through_, stored_point_}},
        {fmt::format("DELETE FROM {} WHERE number > $3 AND {}", ChunkTable(chunk), kIfCut), {pipeline_, epoch_, last}},
        {fmt::format(
             "UPDATE binlogsync.staging_chunks SET epoch = 0 WHERE pipeline = $1 AND epoch = $2 AND id > $4 AND {}",
             kIfCut),
         {pipeline_, epoch_, last, chunk}}};
    if (RunInEpoch(connection_, queries)[0].affected_rows() == 0) ThrowSuperseded();
    failpoint::Pass("miner.after_parts_cut");
    written_through_ = last;
    DropSpentChunks(connection_, pipeline_);
  }
  if (chunk != 0) return UseChunk(chunk);
  chunk_ = 0;
  OpenChunk();
}

void Writer::Hold(std::uint64_t branch, std::size_t part, std::string_view records) {
  PackSegment({.number = static_cast<std::int64_t>(part)}, records, packed_);
  CopyRowInto(connection_, "binlogsync.staging_prepared",
              std::to_array<std::string_view>(
                  {pipeline_, BigintField(epoch_), BigintField(branch), BigintField(part), packed_}));
  Recycle(packed_);
  failpoint::Pass("miner.after_xa_hold");
}

std::string Writer::ReadHeld(std::uint64_t branch, std::size_t part) try {
  const postgres::Query row{
      "FROM binlogsync.staging_prepared WHERE pipeline = $1 AND epoch = $2 AND branch = $3 AND part = $4",
      {pipeline_, epoch_, branch, part}};
  return UnpackSegment(static_cast<std::int64_t>(part), FetchPayload(connection_, row)).records;
} catch (const Error& error) {
  if (error.code() == ErrorCode::kSuperseded) DistrustHeld();  // The part is missing.
  throw;
}

void Writer::DistrustHeld() {
  const postgres::Query update{
      "UPDATE binlogsync.staging_pipelines SET prepared = NULL WHERE pipeline = $1 AND epoch = $2 AND prepared <> ''",
      {pipeline_, epoch_}};
  RunInEpoch(connection_, {&update, 1});
}

void Writer::ReleaseAllBut(const std::vector<std::uint64_t>& branches) {
  connection_.Run("DELETE FROM binlogsync.staging_prepared WHERE pipeline = $1 AND (epoch <> $2 OR branch <> ALL($3))",
                  {pipeline_, epoch_, ArrayLiteral(branches)});
}

void Writer::PublishError(std::string_view error) {
  const postgres::Query update{
      "UPDATE binlogsync.staging_pipelines SET miner_error = $3 WHERE pipeline = $1 AND epoch = $2 AND miner_error <> "
      "$3"
      " RETURNING pg_notify($4, '')",
      {pipeline_, epoch_, postgres::Param::Binary(error), channel_}};
  RunInEpoch(connection_, {&update, 1});
}

}  // namespace binlogsync::staging
