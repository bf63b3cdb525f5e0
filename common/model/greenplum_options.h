#pragma once

#include <optional>
#include <string>
#include <vector>

namespace binlogsync {

// How Greenplum keeps a table that binlogsync creates. With nothing set: a heap, distributed by its key.
struct GreenplumOptions {
  enum class Storage { kHeap, kRow, kColumn };  // The last two are append-optimized.
  enum class Distribution { kKey, kReplicated, kRandom };

  struct Partitions {
    std::string column;
    std::string start;
    std::string end;
    std::string every;

    bool operator==(const Partitions&) const = default;
  };

  std::optional<Storage> storage;
  std::string compression;
  std::optional<unsigned> compression_level;
  std::optional<Distribution> distribution;
  std::vector<std::string> distributed_by;  // Source columns, in place of the key.
  std::optional<Partitions> partitions;

  bool operator==(const GreenplumOptions&) const = default;
};

}  // namespace binlogsync
