#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "tests/miner/fake_binlog.h"

namespace binlogsync::test {
namespace {

using binlog::EventType;

// Writes a random history, and beside it what a reader must get.
class RandomHistory {
 public:
  explicit RandomHistory(unsigned seed) : binlog(seed % 2 == 0), random_(seed) {
    for (int step = 0; step < 40; ++step) {
      const std::string xid(1, static_cast<char>('a' + random_() % 3));
      const unsigned choice = random_() % 10;
      if (choice < 5) {
        Ordinary();
      } else if (choice == 5) {
        binlog.OpenGroup();
        binlog.Query("DROP TABLE x");
        Expect({"statement DROP TABLE x"});
      } else if (prepared_.contains(xid)) {
        Decide(xid);
      } else {
        Prepare(xid);
      }
    }
  }

  [[nodiscard]] bool has_prepared() const { return !prepared_.empty(); }

  FakeBinlog binlog;
  Lines expected;

 private:
  void Expect(const Lines& lines) {
    if (!lines.empty()) expected.emplace_back("begin");
    expected.insert(expected.end(), lines.begin(), lines.end());
  }

  Lines Work() {
    Lines lines;
    std::vector<std::pair<char, std::size_t>> savepoints;
    for (unsigned left = random_() % 25; left > 0; --left) {
      const unsigned choice = random_() % 10;
      if (choice == 0) {
        const auto name = static_cast<char>('p' + random_() % 3);
        std::erase_if(savepoints, [name](const auto& savepoint) { return savepoint.first == name; });
        savepoints.emplace_back(name, lines.size());
        binlog.Query(fmt::format("SAVEPOINT `{}```", name));
      } else if (choice == 1 && !savepoints.empty()) {
        savepoints.resize(1 + random_() % savepoints.size());
        lines.resize(savepoints.back().second);
        binlog.Query(fmt::format("ROLLBACK TO \"{:c}`\"", std::toupper(savepoints.back().first)));
      } else {
        const std::string table = choice == 2 ? "ignored" : fmt::format("t{}", choice % 3);
        binlog.Insert(table, ++last_number_);
        if (table != "ignored") lines.push_back(fmt::format("insert {} {}", table, last_number_));
      }
    }
    return lines;
  }

  void Ordinary() {
    binlog.Begin();
    binlog.writes_offsets = random_() % 2 == 0;  // As MariaDB 11.4.
    const Lines lines = Work();
    binlog.writes_offsets = true;
    const unsigned ending = random_() % 4;
    if (ending == 0) return binlog.Query("ROLLBACK");
    ending == 1 ? binlog.Query("COMMIT") : binlog.Commit();
    Expect(lines);
  }

  void XaQuery(std::string_view verb, const std::string& xid) {
    binlog.Query(fmt::format("XA {} X'{}',X'',1", verb, ToHex(xid)));
  }

  void Prepare(const std::string& xid) {
    binlog.OpenGroup();
    XaQuery("START", xid);
    const Lines lines = Work();
    XaQuery("END", xid);
    const bool is_one_phase = random_() % 5 == 0;
    binlog.Prepare(xid, is_one_phase);
    if (is_one_phase) return Expect(lines);
    prepared_[xid] = lines;
  }

  void Decide(const std::string& xid) {
    const bool commits = random_() % 3 != 0;
    binlog.OpenGroup();
    XaQuery(commits ? "COMMIT" : "ROLLBACK", xid);
    if (commits) Expect(prepared_[xid]);
    prepared_.erase(xid);
  }

  std::mt19937 random_;
  std::uint32_t last_number_ = 0;
  std::map<std::string, Lines> prepared_;
};

TEST(Assembler, StagesCommittedWorkOnceThroughCutsRestartsAndRewinds) {
  for (unsigned seed = 0; seed < 150; ++seed) {
    SCOPED_TRACE(seed);
    const RandomHistory history(seed);
    std::mt19937 random(seed);
    const std::size_t segment_bytes = std::size_t{1} << (seed % 12);
    MemoryStore store;
    while (store.checkpoint.point.position.offset < history.binlog.size) {
      if (random() % 3 == 0) store.checkpoint.prepared.reset();
      std::optional<Position> reread =
          store.checkpoint.prepared ? std::nullopt : store.checkpoint.point.oldest_prepared;
      if (random() % 5 == 0) reread = {"bin.000001", 4, std::nullopt, "s"};  // As beyond 4 GB.
      const auto assembler = store.Resume(segment_bytes, reread);
      std::vector<std::string> events = history.binlog.Dump(reread.value_or(store.checkpoint.point.position).offset);
      events.resize(std::min<std::size_t>(events.size(), random() % 1500));
      for (const std::string& event : events) {
        assembler->Feed(event);
        if (random() % 30 == 0) assembler->Flush();
      }
      if (random() % 2 == 0) assembler->Flush();
    }
    ASSERT_EQ(store.transcript.lines, history.expected);
    EXPECT_EQ(store.checkpoint.point.oldest_prepared.has_value(), history.has_prepared());
    EXPECT_TRUE(history.has_prepared() || store.held.empty());
    EXPECT_LT(store.transcript.largest_segment, 2 * segment_bytes + 200);
  }
}

TEST(Assembler, CountsOffsetsPastFourGigabytes) {
  FakeBinlog binlog;
  MemoryStore store;
  store.checkpoint.point.position.offset = binlog.size = (std::uint64_t{1} << 32) - 100;
  for (const int number : {1, 2}) {
    binlog.Begin();
    binlog.Insert("t", number);
    binlog.Commit();
  }
  store.Mine(binlog);
  EXPECT_EQ(store.checkpoint.point.position.offset, binlog.size);
  EXPECT_GT(store.transcript.starts.at(1).id.offset, std::uint64_t{1} << 32);
}

// A dump cannot be asked to start there, so it starts at the top of the file.
TEST(Assembler, ResumesPastFourGigabytesByRereading) {
  FakeBinlog binlog;
  MemoryStore store;
  for (const int number : {1, 2, 3, 4}) {
    binlog.Begin();
    binlog.Insert("t", number);
    binlog.size += std::uint64_t{3} << 30;
    binlog.Commit();
    const auto assembler = store.Resume(1 << 20, Position{"bin.000001", 4, std::nullopt, "s"});
    for (const std::string& event : binlog.Dump()) assembler->Feed(event);
    assembler->Flush();
    EXPECT_EQ(store.checkpoint.point.position.offset, binlog.size);
    EXPECT_EQ(store.transcript.starts.size(), number);
  }
}

TEST(Assembler, TurnsWhatTheLogDoesNotTellIntoGaps) {
  const std::vector<std::function<void(FakeBinlog&)>> histories{
      [](FakeBinlog& binlog) { binlog.Add(EventType::kIncident, LittleEndian(1, 3)); },
      [](FakeBinlog& binlog) {
        binlog.OpenGroup();
        binlog.Query("XA COMMIT X'61',X'',1");
      },
      [](FakeBinlog& binlog) {
        binlog.Begin();
        binlog.Query("UPDATE t SET v = 1");
        binlog.Query("ROLLBACK");
      },
      [](FakeBinlog& binlog) {
        binlog.Begin();
        binlog.Query("ROLLBACK TO `never`");
        binlog.Commit();
      }};
  for (const auto& write : histories) {
    FakeBinlog binlog;
    write(binlog);
    MemoryStore store;
    store.Mine(binlog);
    EXPECT_EQ(store.transcript.lines, (Lines{"begin", "gap"}));
  }
}

TEST(Assembler, StopsAtAnUnknownEventWithAllBeforeItStored) {
  FakeBinlog binlog;
  binlog.Begin();
  binlog.Add(EventType{99}, "", /*flags=*/0x80);
  binlog.Insert("t", 1);
  binlog.Commit();
  const std::uint64_t boundary = binlog.size;
  binlog.Begin();
  binlog.Insert("t", 2);
  const std::string place = fmt::format("bin.000001:{}", binlog.size);
  binlog.Add(EventType{99}, "");
  binlog.Commit();

  MemoryStore store;
  const Error error = ErrorOf([&] { store.Mine(binlog); }).value();
  EXPECT_EQ(error.code(), ErrorCode::kUnsupportedEvent);
  EXPECT_EQ(error.what(), "binlog at " + place + ": event type 99 is not known");
  EXPECT_EQ(store.transcript.lines, (Lines{"begin", "insert t 1"}));
  EXPECT_EQ(store.checkpoint.point.position.offset, boundary);
}

TEST(Assembler, RefusesAFailedChecksumAndAFileThatWasMadeAnew) {
  FakeBinlog binlog;
  binlog.Begin();
  binlog.Insert("t", 1);
  std::vector<std::string> events = binlog.Dump();
  events.back()[events.back().size() - 5] ^= 1;
  MemoryStore store;
  const auto assembler = store.Resume();
  EXPECT_EQ(CodeOf([&] { std::ranges::for_each(events, [&](const auto& event) { assembler->Feed(event); }); }),
            ErrorCode::kCorruptData);

  store.checkpoint.point.position.file_time -= 1;
  EXPECT_EQ(CodeOf([&] { store.Mine(binlog); }), ErrorCode::kSourceUnsuitable);
}

TEST(Assembler, KeepsSlotsSmallOverManyTables) {
  FakeBinlog binlog;
  Lines expected;
  for (int number = 0; number < 5000; ++number) {
    binlog.Begin();
    binlog.Insert(fmt::format("t{}", number), number);
    binlog.Commit();
    expected.insert(expected.end(), {"begin", fmt::format("insert t{0} {0}", number)});
  }
  MemoryStore store;
  store.Mine(binlog);
  EXPECT_EQ(store.transcript.lines, expected);
  EXPECT_LT(std::ranges::max(store.transcript.shapes, {}, &TableShape::slot).slot, 2100);
}

}  // namespace
}  // namespace binlogsync::test
