#include "common/config/greenplum_settings.h"

#include "common/config/setting.h"

namespace binlogsync {
namespace {

using Storage = GreenplumOptions::Storage;
using Distribution = GreenplumOptions::Distribution;

constexpr unsigned kMostCompressionLevel = 19;

GreenplumOptions::Partitions ReadPartitions(const Setting& section) {
  GreenplumOptions::Partitions partitions;
  section.Read({
      {"column", [&](const Setting& value) { partitions.column = value.Text(); }},
      {"start", [&](const Setting& value) { partitions.start = value.Text(); }},
      {"end", [&](const Setting& value) { partitions.end = value.Text(); }},
      {"every", [&](const Setting& value) { partitions.every = value.Text(); }},
  });
  if (partitions.column.empty() || partitions.start.empty() || partitions.end.empty() || partitions.every.empty()) {
    section.Refuse("needs column, start, end and every",
                   "for example {column: day, start: 2024-01-01, end: 2030-01-01, every: 1 month}");
  }
  return partitions;
}

void ReadGreenplum(const Setting& section, GreenplumOptions& config, Setting::KeyReaders readers) {
  const std::vector<std::string_view> compressions{"none", "zlib", "zstd", "rle_type"};
  readers.insert(
      readers.begin(),
      {{"storage",
        [&](const Setting& value) {
          config.storage = static_cast<Storage>(value.Choice({"heap", "row", "column"}));
        }},
       {"compression", [&](const Setting& value) { config.compression = compressions[value.Choice(compressions)]; }},
       {"compression_level",
        [&](const Setting& value) { config.compression_level = value.Number(1, kMostCompressionLevel); }},
       {"distribution", [&](const Setting& value) {
          config.distribution = static_cast<Distribution>(value.Choice({"key", "replicated", "random"}));
        }}});
  section.Read(readers);
  const bool compresses = config.compression_level || (!config.compression.empty() && config.compression != "none");
  if (compresses && config.storage.value_or(Storage::kHeap) == Storage::kHeap) {
    section.Refuse("only append-optimized tables are compressed", "add `storage: row` or `storage: column` here");
  }
  if (config.compression == "rle_type" && config.storage != Storage::kColumn) {
    section.Refuse("rle_type compresses columns", "use `storage: column`");
  }
}

}  // namespace

GreenplumOptions ReadGreenplumDefaults(const Setting& section) {
  GreenplumOptions config;
  ReadGreenplum(section, config, {});
  return config;
}

GreenplumOptions ReadGreenplumTable(const Setting& section) {
  GreenplumOptions config;
  ReadGreenplum(section, config,
                {{"distributed_by", [&](const Setting& value) { config.distributed_by = value.List(); }},
                 {"partitions", [&](const Setting& value) { config.partitions = ReadPartitions(value); }}});
  if (!config.distributed_by.empty()) {
    if (config.distribution.value_or(Distribution::kKey) != Distribution::kKey) {
      section.Refuse("distributed_by and distribution disagree", "keep one of the two");
    }
    config.distribution = Distribution::kKey;
  }
  if (config.partitions && config.distribution == Distribution::kReplicated) {
    section.Refuse("Greenplum does not partition a replicated table", "keep one of the two");
  }
  return config;
}

GreenplumOptions Inheriting(GreenplumOptions own, const GreenplumOptions& general) {
  if (!own.storage) own.storage = general.storage;
  if (own.compression.empty() && own.storage == general.storage) {
    own.compression = general.compression;
    if (!own.compression_level) own.compression_level = general.compression_level;
  }
  if (!own.distribution && !(own.partitions && general.distribution == Distribution::kReplicated)) {
    own.distribution = general.distribution;
    own.distributed_by = general.distributed_by;
  }
  if (!own.partitions && own.distribution != Distribution::kReplicated) own.partitions = general.partitions;
  return own;
}

}  // namespace binlogsync
