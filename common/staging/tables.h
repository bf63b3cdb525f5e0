#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "common/postgres/connection.h"
#include "common/staging/reader.h"

// What staging's reader and writer share. docs/staging.md describes the tables.
namespace binlogsync::staging {

postgres::Connection ConnectToStaging(const std::string& connection);

// Creates the tables and the pipeline's row where they are missing. Throws kNewerFormat, having changed nothing.
void EnsurePipeline(postgres::Connection& staging, const std::string& pipeline);

// Segments live in chunk tables, because dropping a table gives its space back at once, with no vacuum.
std::string ChunkTable(std::int64_t chunk);

// SQL for the id of the chunk that holds a segment of the pipeline $1 in the epoch $2.
std::string ChunkHolding(std::string_view segment);

// Drops the chunks that nobody needs, bar those that another session is reading.
void DropSpentChunks(postgres::Connection& staging, const std::string& pipeline);

// RunPipelined, with a table that has vanished turned into kSuperseded.
std::vector<postgres::Result> RunInEpoch(postgres::Connection& staging, std::span<const postgres::Query> queries);

[[noreturn]] void ThrowSuperseded();

// The NOTIFY channels towards the loader and towards the miner. They need no quoting.
std::string StagedChannel(std::string_view pipeline);
std::string RewindChannel(std::string_view pipeline);

// Throws away what is staged and opens an epoch, which it returns. With `only_first`, does nothing if there is one.
std::int64_t OpenEpoch(postgres::Connection& staging, const std::string& pipeline, const ResumePoint& start,
                       const Filter& filter, bool only_first);

Contents ReadContents(postgres::Connection& staging, const std::string& pipeline);

}  // namespace binlogsync::staging
