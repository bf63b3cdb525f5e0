#include "loader/batch/net_effect.h"

#include <random>

#include "common/model/error.h"
#include "tests/batch/model_target.h"

namespace binlogsync::test {
namespace {

struct LoggedChange {
  std::string key;
  std::string row;
};

// Few keys and values, so that swaps, reuse and duplicates are common.
class RandomSource {
 public:
  RandomSource(unsigned seed, std::vector<std::uint32_t> key) : table{std::move(key)}, random_(seed) {}

  LoggedChange Change(bool may_move_in_part) {
    for (;;) {
      const ModelRow before = table.rows.empty() || Below(3) == 0 ? ModelRow() : AnyRow();
      ModelRow after = before.empty() ? ModelRow{AnyCell(), AnyCell(), AnyCell(), AnyCell()} : before;
      after[Below(4)] = AnyCell();
      if (!before.empty() && Below(3) == 0) after.clear();
      const std::string old_key = before.empty() ? "" : table.KeyOf(before);
      const bool takes_key = !after.empty() && table.KeyOf(after) != old_key;
      if (takes_key && !table.key.empty() && table.Has(table.KeyOf(after))) continue;
      if (!before.empty()) table.Remove(old_key);
      if (!after.empty()) table.Insert(after);
      const bool in_part = !before.empty() && !after.empty() && Below(2) == 0 && (may_move_in_part || !takes_key);
      return {old_key, Joined(in_part ? Minimal(table, after, before) : after)};
    }
  }

  std::size_t Below(std::size_t bound) { return random_() % bound; }

  ModelTable table;

 private:
  std::string AnyCell() { return Cell(std::string(Below(5), 'x')); }
  ModelRow AnyRow() { return *std::next(table.rows.begin(), static_cast<std::ptrdiff_t>(Below(table.rows.size()))); }

  std::mt19937 random_;
};

TEST(NetEffect, GivesWhatTheChangesGiveOneByOne) {
  const std::vector<std::vector<std::uint32_t>> keys{{0}, {2, 1}, {}};
  for (unsigned seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    RandomSource source(seed, keys[seed % keys.size()]);
    ModelTable target = source.table;
    batch::Arena arena;
    batch::NetEffect net(target.key, arena, /*rows_keep_identity=*/seed % 2 == 0);
    for (int round = 0; round < 6; ++round) {
      for (std::size_t left = source.Below(30); left > 0; --left) {
        const LoggedChange change = source.Change(/*may_move_in_part=*/true);
        net.Add(change.key, change.row);
      }
      target.Apply(net.Take());
      arena.Clear();
      ASSERT_EQ(target.rows, source.table.rows);
    }
  }
}

TEST(NetEffect, ConvergesOverKeysReadAtDifferentMoments) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    RandomSource source(seed, {0});
    for (int change = 0; change < 10; ++change) source.Change(/*may_move_in_part=*/false);
    ModelTable target{{0}};
    std::vector<LoggedChange> log;
    for (std::size_t key = 0; key < 5; ++key) {
      for (std::size_t left = source.Below(8); left > 0; --left)
        log.push_back(source.Change(/*may_move_in_part=*/false));
      const ModelRow read = ModelTable(source.table).Remove(Cell(std::string(key, 'x')));
      if (!read.empty()) target.Insert(read);
    }
    batch::Arena arena;
    batch::NetEffect net(target.key, arena);
    net.set_converging(true);
    for (const LoggedChange& change : log) {
      net.Add(change.key, change.row);
      if (source.Below(6) == 0) target.Apply(net.Take());
    }
    target.Apply(net.Take());
    ASSERT_EQ(target.rows, source.table.rows);
  }
}

TEST(NetEffect, WritesAHotRowOnceAndKeysInOrder) {
  batch::Arena arena;
  batch::NetEffect net({0}, arena);
  for (const char* value : {"1", "2", "3"}) net.Add(Cell("b"), Cell("b") + Cell(value));
  net.Add(Cell("a"), Cell("a") + Cell("9"));
  net.Add("", Cell("brief") + Cell("0"));
  net.Add(Cell("brief"), "");
  const TableDelta delta = net.Take();
  ASSERT_EQ(delta.updated.size(), 2);
  EXPECT_EQ(delta.updated[0], Cell("a") + Cell("9"));
  EXPECT_EQ(delta.updated[1], Cell("b") + Cell("3"));
  EXPECT_TRUE(delta.inserted.empty() && delta.deleted.empty());
}

TEST(NetEffect, RefusesTwoRowsWithOneKey) {
  batch::Arena arena;
  batch::NetEffect net({0}, arena);
  net.Add("", Cell("a") + Cell("1"));
  EXPECT_THROW(net.Add("", Cell("a") + Cell("2")), Error);
}

}  // namespace
}  // namespace binlogsync::test
