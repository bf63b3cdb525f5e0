#include "tests/miner/fake_binlog.h"

#include <gtest/gtest.h>
#include <zlib.h>

#include <algorithm>
#include <utility>

namespace binlogsync::test {

using binlog::EventType;

std::string LittleEndian(std::uint64_t number, std::size_t size) {
  return {reinterpret_cast<const char*>(&number), size};
}

FakeBinlog::FakeBinlog(bool has_checksums) : has_checksums_(has_checksums) {
  std::string version = "8.4.2";
  version.resize(50);
  format_ = LittleEndian(4, 2) + version + LittleEndian(0, 4) + '\x13' + std::string(41, '\0') +
            static_cast<char>(has_checksums);
  size += binlog::kEventHeaderSize + format_.size() + 4;
  events_[4] = Frame(EventType::kFormatDescription, format_, 0, size, true);
}

std::string FakeBinlog::Frame(EventType type, const std::string& body, std::uint16_t flags, std::uint64_t end,
                              bool checksum) const {
  const std::string event = LittleEndian(1'700'000'000, 4) + static_cast<char>(type) + LittleEndian(1, 4) +
                            LittleEndian(binlog::kEventHeaderSize + body.size() + (checksum ? 4 : 0), 4) +
                            LittleEndian(end, 4) + LittleEndian(flags, 2) + body;
  return event + LittleEndian(crc32_z(0, reinterpret_cast<const Bytef*>(event.data()), event.size()), checksum ? 4 : 0);
}

void FakeBinlog::Add(EventType type, const std::string& body, std::uint16_t flags) {
  const std::uint64_t begin = size;
  size += binlog::kEventHeaderSize + body.size() + (has_checksums_ ? 4 : 0);
  events_[begin] = Frame(type, body, flags, writes_offsets ? size : 0, has_checksums_);
}

void FakeBinlog::OpenGroup() { Add(EventType::kAnonymousGtid, std::string(42, '\0')); }

void FakeBinlog::Query(const std::string& text) {
  Add(EventType::kQuery, LittleEndian(0, 8) + '\1' + LittleEndian(0, 4) + 'd' + '\0' + text);
}

void FakeBinlog::Begin() {
  OpenGroup();
  Query("BEGIN");
}

void FakeBinlog::Commit() { Add(EventType::kXid, LittleEndian(0, 8)); }

void FakeBinlog::Prepare(const std::string& xid, bool is_one_phase) {
  Add(EventType::kXaPrepare,
      static_cast<char>(is_one_phase) + LittleEndian(1, 4) + LittleEndian(xid.size(), 4) + LittleEndian(0, 4) + xid);
}

void FakeBinlog::MapTable(std::uint64_t id, const std::string& table, const std::string& types,
                          const std::string& metadata) {
  Add(EventType::kTableMap, LittleEndian(id, 8) + "\1d" + '\0' + LittleEndian(table.size(), 1) + table + '\0' +
                                LittleEndian(types.size(), 1) + types + LittleEndian(metadata.size(), 1) + metadata +
                                std::string((types.size() + 7) / 8, '\xFF'));
}

void FakeBinlog::Rows(EventType type, std::uint64_t id, std::size_t columns, const std::string& bitmaps_and_images) {
  Add(type, LittleEndian(id, 8) + LittleEndian(2, 2) + LittleEndian(columns, 1) + bitmaps_and_images);
}

void FakeBinlog::Insert(const std::string& table, std::uint32_t number) {
  MapTable(number % 3, table, "\3", "");
  Rows(EventType::kWriteRows, number % 3, 1, LittleEndian(1, 2) + LittleEndian(number, 4));
}

std::vector<std::string> FakeBinlog::Dump(std::uint64_t offset) const {
  std::vector<std::string> dump{Frame(EventType::kRotate, LittleEndian(offset, 8) + "bin.000001", 0x20, 0, true)};
  if (offset > 4) dump.push_back(Frame(EventType::kFormatDescription, format_, 0, 0, true));
  EXPECT_TRUE(offset == size || events_.contains(offset)) << "no event begins at " << offset;
  for (auto event = events_.lower_bound(offset); event != events_.end(); ++event) dump.push_back(event->second);
  return dump;
}

void MemoryStore::Append(std::string_view records, const staging::Checkpoint& end) {
  for (const std::string& part : std::exchange(parts, {}))
    transcript.Read({0, false, checkpoint.point, checkpoint.point, part});
  transcript.Read({0, true, checkpoint.point, end.point, std::string(records)});
  EXPECT_TRUE(end.point.position.Includes(checkpoint.point.position));
  checkpoint = end;
  for (const std::uint64_t branch : std::exchange(released, {})) held.erase(branch);
}

void MemoryStore::Hold(std::uint64_t branch, std::size_t part, std::string_view records) {
  EXPECT_EQ(held[branch].size(), part);
  held[branch].emplace_back(records);
}

std::unique_ptr<binlog::Assembler> MemoryStore::Resume(std::size_t segment_bytes, std::optional<Position> reread) {
  parts.clear();
  released.clear();
  const std::vector<std::uint64_t> listed = binlog::PreparedBranches(checkpoint.prepared.value_or("")).ids();
  std::erase_if(held, [&](const auto& entry) { return std::ranges::count(listed, entry.first) == 0; });
  return std::make_unique<binlog::Assembler>(
      binlog::DumpPlan{"s", checkpoint.point.position, std::move(reread)}, checkpoint.prepared,
      staging::Filter{{.databases = {"d"}, .exclude = {"ignored"}}}, *this, segment_bytes);
}

void MemoryStore::Mine(const FakeBinlog& binlog) {
  const auto assembler = Resume();
  for (const std::string& event : binlog.Dump(checkpoint.point.position.offset)) assembler->Feed(event);
  assembler->Flush();
}

}  // namespace binlogsync::test
