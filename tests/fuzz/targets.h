#pragma once

#include <array>
#include <string_view>

#include "tests/fuzz/input.h"

// One entry to each parser written here. Each may throw Error; anything else that happens to it is a finding.
namespace binlogsync::fuzz {

// The parts are the events of a dump, with any sizes and no checksums. A payload event with no body stands for the
// events that follow, up to a commit, compressed.
enum EventsOption : std::uint8_t {
  kUnframed = 1,  // Sizes and checksums are not put right.
  kSmallSegments = 2,
  kHasGtids = 4,
  kRereads = 8,
  kUpgradesToGtids = 16,
  kIgnoresCase = 32,
  kInPieces = 64,  // As events of more than one packet come.
};
void FuzzEvents(const Input& input);

// The parts are the body of a table map, and the type and body of a rows event. The options pick what a definition
// would add to the map.
void FuzzRows(const Input& input);

// The parts are a binary document, the binary edits of a partial update, and perhaps another document as text.
void FuzzJson(const Input& input);

// The first part picks the session. The second has statements, each ended by ";\n".
enum DdlOption : std::uint8_t { kDdlIgnoresCase = 1, kKnowsZones = 2, kShown = 4 };
void FuzzDdl(const Input& input);

// The parts are the two resume points and the records of a segment, or else one part is all of it but the checksum.
void FuzzSegments(const Input& input);

// Each part is a request: its target on one line, then "Name: value" on each.
void FuzzGpfdist(const Input& input);

// The options name the kind of the first part. The second is the table list beside it.
enum class ConfigKind : std::uint8_t { kYaml, kMyCfg, kTableList, kJob, kTableSheet, kDefines, kDatax, kCount };
void FuzzConfig(const Input& input);

struct Target {
  std::string_view name;
  void (*run)(const Input& input);

  // False if the input was refused with an Error.
  bool Accepts(std::string_view bytes) const;  // NOLINT(modernize-use-nodiscard)
};

inline constexpr std::array<Target, 7> kTargets{{{"events", FuzzEvents},
                                                 {"rows", FuzzRows},
                                                 {"json", FuzzJson},
                                                 {"ddl", FuzzDdl},
                                                 {"segments", FuzzSegments},
                                                 {"gpfdist", FuzzGpfdist},
                                                 {"config", FuzzConfig}}};

}  // namespace binlogsync::fuzz
