#include "loader/batch/cascades.h"

#include <array>
#include <deque>
#include <random>

#include "loader/batch/net_effect.h"
#include "tests/batch/model_target.h"

namespace binlogsync::test {
namespace {

using Action = ForeignKeyAction;

// Column `column` of table `child` refers to the first column of table `parent`.
struct Reference {
  std::size_t parent;
  std::size_t child;
  std::uint32_t column;
  Action on_delete;
  Action on_update;
};

// Three levels, one with a key that refers upwards, a table with no key that is reached on two paths, and a tree.
const std::array<std::vector<std::uint32_t>, 5> kKeys{{{0}, {0}, {0, 1}, {}, {0}}};
constexpr std::array kReferences{
    Reference{0, 1, 1, Action::kCascade, Action::kCascade}, Reference{1, 2, 1, Action::kCascade, Action::kCascade},
    Reference{0, 3, 1, Action::kSetNull, Action::kCascade}, Reference{1, 3, 2, Action::kCascade, Action::kSetNull},
    Reference{4, 4, 1, Action::kCascade, Action::kNone}};

// Runs foreign key actions row by row, as a source does.
struct ModelSource {
  std::array<ModelTable, kKeys.size()> tables;

  // Returns false, perhaps halfway, if a key is taken.
  bool Change(std::size_t table, const ModelRow& before, const ModelRow& after, bool cascades) {
    ModelTable& rows = tables[table];
    if (!before.empty()) rows.Remove(rows.KeyOf(before));
    if (!after.empty() && !rows.key.empty() && rows.Has(rows.KeyOf(after))) return false;
    if (!after.empty()) rows.Insert(after);
    if (before.empty() || !cascades || (!after.empty() && after[0] == before[0])) return true;
    return std::ranges::all_of(kReferences, [&](const Reference& reference) {
      return reference.parent != table || Follow(reference, before, after);
    });
  }

  bool Follow(const Reference& reference, const ModelRow& before, const ModelRow& after) {
    const Action action = after.empty() ? reference.on_delete : reference.on_update;
    while (action != Action::kNone) {
      const auto& rows = tables[reference.child].rows;
      const auto found = std::ranges::find(rows, before[0], [&](const ModelRow& row) { return row[reference.column]; });
      if (found == rows.end()) break;
      ModelRow changed = *found;
      changed[reference.column] = action == Action::kSetNull || after.empty() ? std::string(kNullCell) : after[0];
      if (after.empty() && action == Action::kCascade) changed.clear();
      if (!Change(reference.child, ModelRow(*found), changed, true)) return false;
    }
    return true;
  }
};

// The engine between model tables.
class Rig {
 public:
  explicit Rig(std::size_t most_rows) : cascades([this] { Flush(); }, most_rows) {
    for (std::size_t at = 0; at < kKeys.size(); ++at) {
      tables[at].key = linked[at].key = kKeys[at];
      nets_.emplace_back(kKeys[at], arena_);
      linked[at].wanted = kKeys[at].empty() ? std::vector<std::uint32_t>{0, 1, 2} : std::vector<std::uint32_t>{0, 1};
      linked[at].emit = [this, at](std::string_view key, std::string_view row) { nets_[at].Add(key, row); };
      linked[at].lookup = [this, at](const batch::Link* by, const auto& values, const auto& visit) {
        std::vector<std::string> found = Find(at, by, values);
        visit(found);
      };
    }
    for (const Reference& reference : kReferences) {
      const batch::Link& link = links_.emplace_back(
          batch::Link{&linked[reference.child], {{0, reference.column}}, reference.on_delete, reference.on_update});
      linked[reference.parent].children.push_back(&link);
      linked[reference.child].parents.push_back(&link);
    }
  }

  void Add(std::size_t table, const ModelRow& before, const ModelRow& after, bool checks_on) {
    const bool may_cascade = checks_on && cascades.MayCascade(linked[table], Joined(before), Joined(after));
    cascades.Add(linked[table], Joined(before), Joined(after), may_cascade);
  }

  void Flush() {
    for (std::size_t at = 0; at < kKeys.size(); ++at) tables[at].Apply(nets_[at].Take());
    arena_.Clear();
  }

  std::array<ModelTable, kKeys.size()> tables;
  std::array<batch::LinkedTable, kKeys.size()> linked;
  batch::Cascades cascades;
  int lookups = 0;

 private:
  std::vector<std::string> Find(std::size_t at, const batch::Link* by, const std::vector<std::string_view>& values) {
    ++lookups;
    std::vector<std::string> found;
    for (ModelRow row : tables[at].rows) {
      if (std::ranges::count(values, by == nullptr ? tables[at].KeyOf(row) : row[by->columns[0].child]) == 0) continue;
      if (!kKeys[at].empty()) row[2] = kNotLoggedCell;
      found.push_back(Joined(row));
    }
    return found;
  }

  batch::Arena arena_;
  std::deque<batch::NetEffect> nets_;
  std::deque<batch::Link> links_;
};

void ChangeAtRandom(std::mt19937& random, ModelSource& source, Rig& rig) {
  const auto any_cell = [&] { return Cell(std::to_string(random() % 5)); };
  const std::size_t table = random() % kKeys.size();
  const auto& rows = source.tables[table].rows;
  const bool inserts = rows.empty() || random() % 2 == 0;
  ModelRow before =
      inserts ? ModelRow() : *std::next(rows.begin(), static_cast<std::ptrdiff_t>(random() % rows.size()));
  ModelRow after = inserts ? ModelRow{any_cell(), any_cell(), any_cell()} : before;
  after[random() % 3] = any_cell();
  if (!inserts && random() % 3 == 0) after.clear();
  const bool checks_on = random() % 8 != 0;
  ModelSource changed = source;
  if (!changed.Change(table, before, after, checks_on)) return;
  source = changed;
  if (!inserts && random() % 2 == 0) {
    if (!after.empty()) after = Minimal(source.tables[table], after, before);
    before = Minimal(source.tables[table], before, before);
  }
  rig.Add(table, before, after, checks_on);
}

TEST(Cascades, GiveWhatTheSourceDidHoweverLittleMemoryThereIs) {
  for (unsigned seed = 0; seed < 150; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    Rig rig(std::array<std::size_t, 3>{1000, 6, 0}[seed % 3]);
    ModelSource source{rig.tables};
    for (int round = 0; round < 5; ++round) {
      for (int change = 0; change < 40; ++change) ChangeAtRandom(random, source, rig);
      rig.cascades.Resolve();
      rig.Flush();
      for (std::size_t at = 0; at < kKeys.size(); ++at)
        ASSERT_EQ(rig.tables[at].rows, source.tables[at].rows) << "table " << at;
    }
  }
}

TEST(Cascades, LookUpOncePerLinkHoweverManyParentsGo) {
  Rig rig(100000);
  const auto row = [](int number) { return ModelRow(3, Cell(std::to_string(number))); };
  for (int number = 0; number < 200; ++number) {
    for (std::size_t table = 0; table < 3; ++table) rig.tables[table].rows.insert(row(number));
  }
  for (int number = 0; number < 200; ++number) {
    rig.Add(0, row(number), {}, /*checks_on=*/true);
    rig.Add(0, {}, row(number), /*checks_on=*/true);
  }
  rig.cascades.Resolve();
  rig.Flush();
  EXPECT_EQ(rig.tables[0].rows.size(), 200);
  EXPECT_TRUE(rig.tables[1].rows.empty() && rig.tables[2].rows.empty());
  EXPECT_EQ(rig.lookups, 4);
}

}  // namespace
}  // namespace binlogsync::test
