// Records, checkpoints and receipts, through target/target.h.

#include "target/target.h"
#include "tests/target/forms.h"

namespace binlogsync::test {
namespace {

using Records = std::map<std::string, std::string>;

class Bookkeeping : public testing::TestWithParam<Form> {
 protected:
  void SetUp() override {
    SKIP_UNLESS_AVAILABLE(GetParam().kind);
    database = GetParam().kind.server().CreateDatabase();
    config.target.connection = GetParam().kind.server().Url(database);
  }

  std::string Count(const std::string& table) {
    return GetParam().kind.server().Run("SELECT count(*) FROM binlogsync." + table, database);
  }

  std::string database;
  Config config;
};

void Finish(Target& target, std::optional<std::string> checkpoint = std::nullopt) {
  target.Commit(std::move(checkpoint));
  target.Settle();
}

template <class Work>
bool IsSuperseded(Work work) {
  try {
    work();
    return false;
  } catch (const Error& error) {
    return error.code() == ErrorCode::kSuperseded;
  }
}

TEST_P(Bookkeeping, KeepsTheLatestOfEachRecordAndNoHistory) {
  const auto target = OpenTarget(config);
  target->Put("kind", "erased", "x");
  target->Put("other", "erased with its kind", "x");
  for (int round = 0; round < 120; ++round) {
    target->Put("kind", "rewritten", std::to_string(round));
    Finish(*target, std::to_string(round));
  }
  target->Erase("kind", "erased");
  target->EraseAll("other");
  target->Erase("kind", "back");
  target->Put("kind", "back", std::string(1, '\0'));
  Finish(*target);
  for (const bool is_compacted : {false, true}) {
    if (is_compacted) target->Maintain(/*is_last=*/true);
    EXPECT_EQ(target->Load("kind"), (Records{{"rewritten", "119"}, {"back", std::string(1, '\0')}}));
    EXPECT_EQ(target->Load("other"), Records());
    EXPECT_EQ(target->LoadCheckpoint(), "119");
  }
  EXPECT_EQ(Count("checkpoint") + " " + Count("target_records"), "1 2");
}

TEST_P(Bookkeeping, OnlyOneOfTwoLoadersMovesTheCheckpoint) {
  for (const std::string checkpoint : {"first", "next"}) {
    const auto winner = OpenTarget(config);
    const auto loser = OpenTarget(config);
    EXPECT_EQ(winner->LoadCheckpoint(), loser->LoadCheckpoint());
    Finish(*winner, checkpoint);
    loser->Put("kind", "name", "lost");
    EXPECT_TRUE(IsSuperseded([&] { Finish(*loser, "lost"); }));
    EXPECT_EQ(winner->LoadCheckpoint(), checkpoint);
    EXPECT_EQ(winner->Load("kind"), Records());
  }
}

// All on one thread, so a wait for a lock would end in a timeout.
TEST_P(Bookkeeping, LoadersCopiesAndCommandsDoNotWaitForEachOther) {
  const Layout table{
      .source = {"db", "t"}, .schema = "db", .name = "t", .columns = {{"id", {.name = "id", .length = 4}}}};
  const std::vector<AlteredValue> altered{{"(1)", "id", "bytes"}};
  const auto loader = OpenTarget(config);
  loader->editor().Create(table, nullptr);
  loader->RecordAltered(table.source, altered);
  loader->Put("kind", "old", "");
  Finish(*loader, "1");

  const auto copy = OpenBulkLoader(config);
  copy->Begin(table, "receipts", "0");
  copy->RecordAltered(altered);
  loader->Erase("kind", "old");
  loader->ForgetAltered(table.source);
  loader->Settle();

  Config neighbours = config;
  neighbours.name = "neighbour";
  for (const Config& own : {config, neighbours}) {
    const auto other = OpenTarget(own);
    other->Put("requests", own.name, "");
    Finish(*other, own.name == config.name ? std::nullopt : std::optional("1"));
  }
  Finish(*loader, "2");
  loader->Maintain(/*is_last=*/true);
  copy->Commit();
  loader->Maintain(/*is_last=*/true);

  EXPECT_EQ(loader->Load("requests"), (Records{{config.name, ""}}));
  EXPECT_EQ(loader->Load("receipts"), (Records{{"0", ""}}));
  EXPECT_EQ(Count("altered_values"), "1");
  EXPECT_TRUE(IsSuperseded([&] { copy->Begin(table, "receipts", "0"); }));
}

INSTANTIATE_FOR_FORMS(Bookkeeping, kOnPostgres, kHeap);

}  // namespace
}  // namespace binlogsync::test
