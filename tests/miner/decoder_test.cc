#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "miner/binlog/binary_json.h"
#include "tests/miner/fake_binlog.h"

namespace binlogsync::test {
namespace {

// One value as the binlog stores it and as the source prints it.
struct Sample {
  std::string stored;
  std::string printed;
};

struct RandomColumn {
  char type = 0;
  std::string metadata;
  std::function<Sample()> draw;
};

std::string BigEndian(std::uint64_t number, std::size_t size) {
  std::string bytes = LittleEndian(number, size);
  return {bytes.rbegin(), bytes.rend()};
}

class RandomTable {
 public:
  explicit RandomTable(unsigned seed) : random_(seed) {
    for (std::uint64_t left = 1 + Below(20); left > 0; --left) {
      columns_.push_back(NewColumn());
      types += columns_.back().type;
      metadata += columns_.back().metadata;
    }
  }

  // Has at least the first column.
  std::string DrawBitmap() {
    std::string bitmap((columns_.size() + 7) / 8, '\0');
    for (char& byte : bitmap) byte = static_cast<char>(random_() | random_() | 1);
    return bitmap;
  }

  Sample DrawImage(const std::string& logged) {
    Sample image;
    std::string nulls;
    for (std::size_t place = 0, count = 0; place < columns_.size(); ++place) {
      Sample value{"", "?"};
      if (((logged[place / 8] >> place % 8) & 1) != 0) {
        if (count % 8 == 0) nulls += '\0';
        const bool is_null = Below(6) == 0;
        if (is_null) nulls.back() = static_cast<char>(nulls.back() | 1 << count % 8);
        value = is_null ? Sample{"", "NULL"} : columns_[place].draw();
        ++count;
      }
      image.stored += value.stored;
      image.printed += (place == 0 ? "" : "|") + value.printed;
    }
    return {nulls + image.stored, image.printed};
  }

  std::string types;
  std::string metadata;

 private:
  std::uint64_t Below(std::uint64_t limit) { return random_() % limit; }

  RandomColumn NewColumn() {
    const auto scale = static_cast<unsigned>(Below(7));
    const std::size_t width = Below(5);
    const auto precision = static_cast<unsigned>(1 + Below(65));
    const auto decimals = static_cast<unsigned>(Below(std::min(precision, 38U) + 1));
    const std::size_t most = 1 + Below(1020);
    switch (Below(6)) {
      case 0: return {"\1\2\x9\3\x8"[width], "", [=, this] { return DrawInteger(width == 4 ? 8 : width + 1); }};
      case 1:
        return {'\xF6', LittleEndian(precision | decimals << 8, 2),
                [=, this] { return DrawDecimal(precision, decimals); }};
      case 2: return {19, LittleEndian(scale, 1), [=, this] { return DrawTime(scale); }};
      case 3: return {18, LittleEndian(scale, 1), [=, this] { return DrawDateTime(scale); }};
      case 4: return {15, LittleEndian(most, 2), [=, this] { return DrawString(most); }};
      default:
        return {'\xFE', LittleEndian(0xFE ^ (most & 0x300) >> 4, 1) + LittleEndian(most, 1),
                [=, this] { return DrawString(most); }};
    }
  }

  Sample DrawInteger(std::size_t bytes) {
    const std::int64_t number = static_cast<std::int64_t>(random_()) >> (64 - 8 * bytes);
    return {LittleEndian(number, bytes), std::to_string(number)};
  }

  Sample DrawString(std::size_t most) {
    const std::size_t size = Below(most + 1);
    return {LittleEndian(size, most > 255 ? 2 : 1) + std::string(size, 'w'), std::string(2 * size, '7')};
  }

  Sample DrawDecimal(unsigned precision, unsigned scale) {
    std::string digits(Below(precision), '0');
    while (digits.size() < precision) digits += static_cast<char>('0' + Below(10));
    const std::size_t whole = precision - scale;
    Sample sample;
    for (std::size_t at = 0; at < precision;) {
      const std::size_t size = at < whole % 9 ? whole % 9 : std::min<std::size_t>(9, precision - at);
      sample.stored += BigEndian(std::stoul(digits.substr(at, size)), size == 9 ? 4 : (size + 1) / 2);
      at += size;
    }
    const bool negative = Below(2) == 0 && digits.find_first_not_of('0') != std::string::npos;
    for (char& byte : sample.stored) byte = static_cast<char>(negative ? ~byte : byte);
    sample.stored[0] ^= '\x80';
    const std::size_t first = std::min(digits.find_first_not_of('0'), whole);
    sample.printed =
        fmt::format("{}{}{}{}", negative ? "-" : "", first == whole ? "0" : digits.substr(first, whole - first),
                    scale == 0 ? "" : ".", digits.substr(whole));
    return sample;
  }

  // What is stored is padded to an even number of digits.
  std::pair<std::uint64_t, std::string> DrawFraction(unsigned scale) {
    std::string digits;
    while (digits.size() < scale) digits += static_cast<char>('0' + Below(2) * Below(10));
    if (scale == 0) return {0, ""};
    return {std::stoul(digits) * (scale % 2 == 0 ? 1 : 10), "." + digits};
  }

  Sample DrawTime(unsigned scale) {
    const std::uint64_t hour = Below(2) * Below(839), minute = Below(2) * Below(60), second = Below(2) * Below(60);
    const auto [fraction, printed] = DrawFraction(scale);
    const std::uint64_t clock = hour << 12 | minute << 6 | second;
    const bool negative = Below(2) == 0 && clock + fraction > 0;
    // A negative fraction borrows from the clock.
    const std::uint64_t stored = negative ? 0x800000 - clock - (fraction > 0 ? 1 : 0) : 0x800000 + clock;
    return {BigEndian(stored, 3) + BigEndian(negative ? -fraction : fraction, (scale + 1) / 2),
            fmt::format("{}{:02}:{:02}:{:02}{}", negative ? "-" : "", hour, minute, second, printed)};
  }

  Sample DrawDateTime(unsigned scale) {
    const std::array part{Below(10000), Below(13), Below(32), Below(24), Below(60), Below(60)};
    const auto [fraction, printed] = DrawFraction(scale);
    return {BigEndian(std::uint64_t{1} << 39 | (part[0] * 13 + part[1]) << 22 | part[2] << 17 | part[3] << 12 |
                          part[4] << 6 | part[5],
                      5) +
                BigEndian(fraction, (scale + 1) / 2),
            fmt::format("{:04}-{:02}-{:02} {:02}:{:02}:{:02}{}", part[0], part[1], part[2], part[3], part[4], part[5],
                        printed)};
  }

  std::mt19937_64 random_;
  std::vector<RandomColumn> columns_;
};

// Returns the lines to expect.
Lines WriteRandomUpdates(unsigned seed, FakeBinlog& binlog) {
  RandomTable table(seed);
  const std::string logged_before = table.DrawBitmap();
  const std::string logged_after = table.DrawBitmap();
  std::string rows = logged_before + logged_after;
  Lines expected{"begin"};
  for (int row = 0; row < 5; ++row) {
    const Sample before = table.DrawImage(logged_before);
    const Sample after = table.DrawImage(logged_after);
    rows += before.stored + after.stored;
    expected.push_back("update t " + before.printed + " -> " + after.printed);
  }
  binlog.Begin();
  binlog.MapTable(7, "t", table.types, table.metadata);
  binlog.Rows(binlog::EventType::kUpdateRows, 7, table.types.size(), rows);
  binlog.Commit();
  return expected;
}

TEST(RowDecoder, ReadsBackRandomRows) {
  for (unsigned seed = 0; seed < 500; ++seed) {
    FakeBinlog binlog;
    const Lines expected = WriteRandomUpdates(seed, binlog);
    MemoryStore store;
    store.Mine(binlog);
    ASSERT_EQ(store.transcript.lines, expected) << "seed " << seed;
  }
}

TEST(RowDecoder, MeetsDamageThatNoChecksumCaughtWithAnError) {
  int refused = 0;
  for (unsigned seed = 0; seed < 1500; ++seed) {
    FakeBinlog binlog(/*has_checksums=*/false);
    WriteRandomUpdates(seed, binlog);
    std::vector<std::string> events = binlog.Dump();
    std::mt19937 random(seed);
    std::string& victim = events[4 + seed % 2];
    const std::size_t reach = std::min<std::size_t>(victim.size() - binlog::kEventHeaderSize, 60);
    victim[binlog::kEventHeaderSize + random() % reach] = static_cast<char>(random());
    MemoryStore store;
    const auto assembler = store.Resume();
    const auto code =
        CodeOf([&] { std::ranges::for_each(events, [&](const auto& event) { assembler->Feed(event); }); });
    ASSERT_TRUE(!code || code == ErrorCode::kCorruptData || code == ErrorCode::kUnsupportedEvent) << "seed " << seed;
    refused += code ? 1 : 0;
  }
  EXPECT_GT(refused, 300);
}

TEST(BinaryJson, RefusesEachCutAndAValueThatHoldsItself) {
  const std::string document = FromHex("0001001a000b000100020c006102000e000501000c0a0003616263");
  std::string text;
  binlog::AppendJsonText(text, document, 80402);
  EXPECT_EQ(text, R"({"a": [1, "abc"]})");
  for (std::size_t size = 1; size < document.size(); ++size) {
    EXPECT_EQ(CodeOf([&] { binlog::AppendJsonText(text, document.substr(0, size), 80402); }), ErrorCode::kCorruptData);
  }
  EXPECT_EQ(CodeOf([&] { binlog::AppendJsonText(text, FromHex("0201000700020000"), 80402); }), ErrorCode::kCorruptData);
}

}  // namespace
}  // namespace binlogsync::test
