#include <fmt/core.h>

#include "tests/faults/rig.h"

namespace binlogsync::test {
namespace {

constexpr const char* kNewestChunk = "SELECT 'binlogsync.staging_segments_' || max(id) FROM binlogsync.staging_chunks";

class LostState : public Rig {
 protected:
  // Takes each kind of backup under load, lets the pipeline go on, and then goes back to it.
  void Restore(PostgresServer& server, const std::string& name) {
    Begin();
    for (unsigned round = 0; round < Rounds(); ++round) {
      for (const auto restore : {&LostState::FromDump, &LostState::FromFiles}) {
        Do(kActivities.at(random() % kActivities.size()));
        SleepUpTo(300);
        (this->*restore)(server, name);
        RequireSound();
      }
    }
  }

  std::uint64_t StagingDiskBytes() { return std::stoull(Staging("SELECT pg_database_size(current_database())")); }

 private:
  void FromDump(PostgresServer& server, const std::string& name) {
    std::string dump;
    // pg_dump fails if a table is dropped under it.
    Await("a dump", [&] {
      try {
        dump = RunPostgresProgram("pg_dump", {server.Url(name)});
        return true;
      } catch (const std::runtime_error&) {
        return false;
      }
    });
    DoAll();
    RequireSound();
    const std::string restored = server.CreateDatabase();
    server.Run(dump, restored);
    DropDatabase(server, name);
    server.Connect("postgres", "postgres").Execute(fmt::format("ALTER DATABASE {} RENAME TO {}", restored, name));
  }

  // As a snapshot of its disk would be: a crash at one moment.
  void FromFiles(PostgresServer& server, const std::string& /*name*/) {
    const ScratchDirectory backup;
    server.Kill();
    OutputOf({.words = {"cp", "--archive", server.data_directory(), backup / "data"}});
    server.Start();
    DoAll();
    RequireSound();
    server.Kill();
    std::filesystem::remove_all(server.data_directory());
    std::filesystem::rename(backup / "data", server.data_directory());
    server.Start();
  }
};

TEST_F(LostState, StagingIsWiped) {
  Begin();
  for (unsigned round = 0; round < Rounds(); ++round) {
    DoAll();
    SleepUpTo(300);
    Staging("DROP SCHEMA binlogsync CASCADE");
    Do(Activity::kXa);
    RequireSound();
  }
}

TEST_F(LostState, StagingIsRestored) { Restore(StagingPostgres(), staging); }

TEST_F(LostState, TheTargetIsRestored) { Restore(TargetPostgres(), target); }

TEST_F(LostState, StagingIsDamaged) {
  constexpr std::array kDamages{
      "UPDATE {0} SET payload = set_byte(payload, 40, get_byte(payload, 40) # 1) WHERE number = (SELECT max(number) "
      "FROM {0})",
      "DELETE FROM {0} WHERE number = (SELECT max(number) FROM {0})",
      "DROP TABLE {0}",
      "UPDATE binlogsync.staging_pipelines SET checkpoint = left(checkpoint, 20)",
      "UPDATE binlogsync.staging_pipelines SET prepared = substr(prepared, 1, 12)",
      "UPDATE binlogsync.staging_prepared SET payload = set_byte(payload, 40, get_byte(payload, 40) # 1)",
      "DELETE FROM binlogsync.staging_prepared"};
  Begin();
  for (const char* damage : kDamages) {
    SCOPED_TRACE(damage);
    pipeline.Kill(Daemon::kLoader);
    const std::string is_ahead = "SELECT complete_through > 5 + " +
                                 Staging("SELECT written_through FROM binlogsync.staging_pipelines") +
                                 " AND length(prepared) > 0 FROM binlogsync.staging_pipelines";
    Await("unapplied segments", [&] { return Staging(is_ahead) == "t"; });
    pipeline.Kill(Daemon::kMiner);
    Staging(fmt::format(fmt::runtime(damage), Staging(kNewestChunk)));
    pipeline.Start();
    Do(Activity::kXa);
    RequireSound();
  }
}

// The disk is smaller than the cap. A trigger gives the error that a full one does.
TEST_F(LostState, StagingsDiskFillsAndIsFreedByTheLoader) {
  settings.staging = {"max_size: 6MB"};
  Begin();
  Staging(R"(
    CREATE FUNCTION limit_disk() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
      IF (SELECT sum(pg_total_relation_size(oid)) FROM pg_class WHERE relname ~ '^staging_segments_\d+$') > 4500000 THEN
        RAISE disk_full USING MESSAGE = 'No space left on device';
      END IF;
      RETURN NEW;
    END $$;
    CREATE TRIGGER limit_disk BEFORE UPDATE ON binlogsync.staging_pipelines
      FOR EACH ROW WHEN (NEW.written_through > OLD.written_through) EXECUTE FUNCTION limit_disk())");
  pipeline.Kill(Daemon::kLoader);
  for (int count = 0; count < 4; ++count) Do(Activity::kLargeTransaction);
  AwaitLog("[staging_unavailable] staging: No space left on device");
  pipeline.Start(Daemon::kLoader);
  RequireSound();
}

TEST_F(LostState, TheCapHoldsInATargetOutageAndTheDiskIsGivenBack) {
  constexpr std::uint64_t kMegabyte = 1 << 20;
  settings.staging = {"max_size: 4MB"};
  Begin();
  const std::uint64_t before = StagingDiskBytes();
  TargetPostgres().Kill();
  for (int count = 0; count < 8; ++count) Do(Activity::kLargeTransaction);
  AwaitLog("staging has reached staging.max_size");
  Do(Activity::kXa);
  const std::uint64_t at_cap = StagingDiskBytes();
  TargetPostgres().Start();
  EXPECT_GT(at_cap, before + 3 * kMegabyte);
  EXPECT_LT(at_cap, before + 7 * kMegabyte) << "the cap, one transaction and the catalogue";
  RequireSound();
  Await("the disk to be given back", [&] { return StagingDiskBytes() < before + 2 * kMegabyte; });
}

}  // namespace
}  // namespace binlogsync::test
