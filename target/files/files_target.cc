#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "common/monitor/findings.h"
#include "target/files/entry_points.h"
#include "target/files/parts.h"

namespace binlogsync::files {
namespace {

constexpr std::string_view kOwnerRecords = "owner";

// A stream's files make sense only as one sequence in one form.
void RequireOwnSequence(Session& session, const std::string& pipeline) {
  const std::filesystem::path& directory = session.style().options.directory;
  const std::string place = (directory.empty() ? session.state().folder() : directory).string();
  std::map<std::string, std::string> owner = session.state().Load(kOwnerRecords);
  if (session.state().database().Number("SELECT last_number FROM progress") == 0) {
    if (directory.empty() || std::ranges::none_of(ListDirectory(directory), IsNumberedName)) return;
    throw Error(ErrorCode::kTargetConflict, place + " has numbered files of which its state knows nothing",
                "move them elsewhere, or choose an empty directory");
  }
  if (owner["pipeline"] != pipeline) {
    throw Error(ErrorCode::kConfig, fmt::format("{} belongs to the pipeline {}", place, owner["pipeline"]),
                "give each pipeline a directory of its own");
  }
  if (owner["style"] != session.style().Fingerprint()) {
    throw Error(ErrorCode::kConfig, place + " was started with other settings in target.files",
                directory.empty() ? "restore them, or remove that folder to start again"
                                  : "restore them, or choose an empty directory");
  }
}

class FilesTarget final : public Target {
 public:
  FilesTarget(const Config& config, State::IfMissing if_missing)
      : pipeline_(config.name),
        batching_{
            config.target.batch_bytes.value_or(std::uint64_t{16} << 20),
            config.target.batch_interval.value_or(std::chrono::seconds(config.target.files.directory.empty() ? 0 : 1))},
        session_(config, if_missing) {}

  bool TryLock() override {
    if (state_.is_locked()) return true;
    if (!state_.TryLock()) return false;
    if (!session_.style().options.is_job) {
      RequireOwnSequence(session_, pipeline_);
      state_.Put(kOwnerRecords, "pipeline", pipeline_);
      state_.Put(kOwnerRecords, "style", session_.style().Fingerprint());
      session_.Commit();
    }
    session_.outbox().Recover();
    return true;
  }

  bool HasLoader() override { return state_.IsLockedByAnother(); }

  [[nodiscard]] Batching batching() const override { return batching_; }

  std::map<std::string, std::string> Load(const std::string& kind) override { return state_.Load(kind); }
  void Put(const std::string& kind, const std::string& name, std::string body) override {
    state_.Put(kind, name, body);
  }
  void Erase(const std::string& kind, const std::string& name) override {
    state_.Write("DELETE FROM records WHERE kind = ? AND name = ?", {kind, name});
  }
  void EraseAll(const std::string& kind) override { state_.Write("DELETE FROM records WHERE kind = ?", {kind}); }

  // One whose files are not all out yet is not shown, or `wait` would end before readers have them.
  std::optional<std::string> LoadCheckpoint() override {
    std::string checkpoint;
    state_.database().Run(
        "SELECT revision, checkpoint, earlier_checkpoint, EXISTS (SELECT 1 FROM outbox) FROM progress", {},
        [&](const Sqlite::Row& row) {
          const bool is_out = row.Integer(3) == 0;
          revision_ = is_out ? row.Integer(0) : -1;
          checkpoint = row.Bytes(is_out ? 1 : 2);
        });
    return checkpoint.empty() ? std::nullopt : std::optional(checkpoint);
  }

  TableEditor& editor() override { return *editor_; }
  RejectStore& rejects() override { return *rejects_; }
  std::unique_ptr<TableWriter> Open(const Layout& table) override { return OpenTableWriter(session_, table); }

  void RecordAltered(const TableName& table, std::span<const AlteredValue> altered) override {
    session_.RecordAltered(table, altered);
  }
  // They tell of files that readers already have.
  void ForgetAltered(const TableName& /*table*/) override {}

  TextRows RunSql(const std::string& /*statement*/) override {
    throw Error(ErrorCode::kConfig, "a target of files runs no SQL", "remove the statements for the target");
  }

  // All is done by the time that a call returns.
  void Send() override {}
  void Settle() override {}

  void NotePosition(const Position& position) override { position_ = position; }

  void Commit(std::optional<std::string> checkpoint) override {
    if (checkpoint) {
      state_.Write(
          "UPDATE progress SET revision = revision + 1, earlier_checkpoint = checkpoint, checkpoint = ? "
          "WHERE revision = ?",
          {*checkpoint, revision_++});
      if (state_.database().Number("SELECT changes()") == 0) {
        throw Error(ErrorCode::kSuperseded, "another loader has moved the checkpoint");
      }
    }
    session_.Commit(std::exchange(position_, std::nullopt));
  }

  // Gives back the space of kept rows that are gone.
  void Maintain(bool /*is_last*/) override {
    constexpr std::int64_t kPagesAtOnce = 4096;
    Sqlite& database = state_.database();
    if (database.in_transaction() || database.Number("PRAGMA freelist_count") < kPagesAtOnce) return;
    database.Define(fmt::format("PRAGMA incremental_vacuum({})", kPagesAtOnce));
  }

 private:
  std::string pipeline_;
  Batching batching_;
  Session session_;
  State& state_ = session_.state();
  std::unique_ptr<TableEditor> editor_ = MakeTableEditor(session_);
  std::unique_ptr<RejectStore> rejects_ = MakeRejectStore(session_);
  std::int64_t revision_ = 0;
  std::optional<Position> position_;
};

class FilesInspector final : public TargetInspector {
 public:
  explicit FilesInspector(const Config& config) : config_(config), target_(config, State::IfMissing::kPretend) {}

  std::map<std::string, std::string> Load(const std::string& kind) override { return target_.Load(kind); }
  std::optional<std::string> LoadCheckpoint() override { return target_.LoadCheckpoint(); }
  std::map<TableName, std::uint64_t> CountRejectedRows() override { return {}; }
  void Try(const std::function<void(TableEditor&)>& use) override {
    use(FilesTarget(config_, State::IfMissing::kPretend).editor());
  }

 private:
  const Config& config_;
  FilesTarget target_;
};

void CheckFiles(const Config& config, const std::vector<Layout>& layouts, monitor::Findings& findings,
                const std::stop_token& /*stop*/) {
  const std::filesystem::path& directory = config.target.files.directory;
  const bool is_fine = findings.Attempt("target", [&] {
    Session session(config, State::IfMissing::kPretend);
    // A running loader has checked, and may be writing its first file just now.
    const bool is_in_use = Exists(session.state().folder() / "lock") && session.state().IsLockedByAnother();
    if (!is_in_use) RequireOwnSequence(session, config.name);
    for (const Layout& layout : layouts) session.style().RequireEncodableNames(layout);
    std::filesystem::path nearest = directory.empty() ? session.state().folder() : directory;
    while (!Exists(nearest)) nearest = nearest.parent_path();
    if (access(nearest.c_str(), W_OK | X_OK) != 0) ThrowDiskError("write in", nearest);
  });
  if (is_fine)
    findings.Fine("target", (directory.empty() ? "standard output" : directory.string()) + " can be written");
}

}  // namespace

const TargetEntryPoints kEntryPoints{
    .open_target = [](const Config& config) -> std::unique_ptr<Target> {
      return std::make_unique<FilesTarget>(config, State::IfMissing::kCreate);
    },
    .open_bulk_loader = OpenFilesBulkLoader,
    .open_read_back = [](const Config&) -> std::unique_ptr<ReadBack> {
      throw Error(ErrorCode::kConfig, "verify needs a database to read back, and the target is files",
                  "load the files, and compare there");
    },
    .open_inspector = [](const Config& config) -> std::unique_ptr<TargetInspector> {
      return std::make_unique<FilesInspector>(config);
    },
    .check = CheckFiles,
};

}  // namespace binlogsync::files
