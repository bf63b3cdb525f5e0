#pragma once

#include <map>
#include <string>
#include <vector>

#include "miner/binlog/assembler.h"
#include "tests/miner/transcript.h"

namespace binlogsync::test {

std::string LittleEndian(std::uint64_t number, std::size_t size);

// Writes one MySQL binlog file with no GTIDs, "bin.000001" of server "s".
class FakeBinlog {
 public:
  explicit FakeBinlog(bool has_checksums = true);

  void Add(binlog::EventType type, const std::string& body, std::uint16_t flags = 0);
  void OpenGroup();
  void Query(const std::string& text);
  void Begin();
  void Commit();
  void Prepare(const std::string& xid, bool is_one_phase = false);
  // Database "d". `metadata` is that of the columns in `types`.
  void MapTable(std::uint64_t id, const std::string& table, const std::string& types, const std::string& metadata);
  void Rows(binlog::EventType type, std::uint64_t id, std::size_t columns, const std::string& bitmaps_and_images);
  // Into a table of one INT.
  void Insert(const std::string& table, std::uint32_t number);

  // The events that a dump from `offset` gets.
  [[nodiscard]] std::vector<std::string> Dump(std::uint64_t offset = 4) const;

  std::uint64_t size = 4;
  bool writes_offsets = true;

 private:
  [[nodiscard]] std::string Frame(binlog::EventType type, const std::string& body, std::uint16_t flags,
                                  std::uint64_t end, bool checksum) const;

  bool has_checksums_;
  std::string format_;
  std::map<std::uint64_t, std::string> events_;
};

// Does in memory what staging does.
class MemoryStore final : public binlog::Store {
 public:
  void Append(std::string_view records, const staging::Checkpoint& end) override;
  void AppendPart(std::string_view records) override { parts.emplace_back(records); }
  std::string ReadPart(std::size_t part) override { return parts.at(part); }
  void KeepFirstParts(std::size_t count) override { parts.resize(count); }
  void Hold(std::uint64_t branch, std::size_t part, std::string_view records) override;
  std::string ReadHeld(std::uint64_t branch, std::size_t part) override { return held.at(branch).at(part); }
  void Release(std::uint64_t branch) override { released.push_back(branch); }

  // Starts a miner at the checkpoint, staging database "d" bar its table "ignored".
  std::unique_ptr<binlog::Assembler> Resume(std::size_t segment_bytes = 1 << 20, std::optional<Position> reread = {});
  // Resumes, feeds the whole file and flushes.
  void Mine(const FakeBinlog& binlog);

  staging::Checkpoint checkpoint{{{"bin.000001", 4, std::nullopt, "s"}}};
  Transcript transcript;
  std::vector<std::string> parts;
  std::map<std::uint64_t, std::vector<std::string>> held;
  std::vector<std::uint64_t> released;
};

}  // namespace binlogsync::test
