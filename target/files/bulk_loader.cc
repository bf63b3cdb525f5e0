#include <mutex>
#include <set>

#include "common/model/error.h"
#include "target/files/kept_rows.h"
#include "target/files/parts.h"

namespace binlogsync::files {
namespace {

// Each range is one file, which readers get when its table is whole.
class FilesBulkLoader final : public BulkLoader {
 public:
  explicit FilesBulkLoader(const Config& config)
      : session_(config, State::IfMissing::kCreate), options_(session_.style().options) {}

  RowEncoder& Begin(const Layout& into, const std::string& kind, const std::string& receipt) override {
    session_.state().RequireUnclaimed(kind, receipt);
    into_ = into;
    kind_ = kind;
    receipt_ = receipt;
    has_rows_ = false;
    const Entry entry = session_.state().Get(into);
    session_.state().database().Commit();  // It may have been added just now.
    kept_.reset();
    if (entry.is_kept) kept_.emplace(session_.state(), entry, into);
    printer_ = entry.visibility == Entry::Visibility::kSilent ? nullptr : session_.NewPrinter(entry.Shown(into));
    encoder_ = MakeEncoder(into, session_.style());
    return *encoder_;
  }

  void Write(std::span<const std::string_view> rows) override {
    if (rows.empty()) return;
    if (kept_) Keep(rows);
    if (printer_ && !has_rows_) StartText();
    has_rows_ = true;
    if (!printer_) return;
    is_in_stream() ? printer_->AppendChanges(Change::kInsert, rows, Text()) : printer_->AppendRows(rows, Text());
    PrintIfDirect();
  }

  // Only the encoder refuses rows.
  std::optional<Refusal> TryWrite(std::span<const std::string_view> rows) override {
    Write(rows);
    return std::nullopt;
  }

  void RecordAltered(std::span<const AlteredValue> altered) override { session_.RecordAltered(into_.source, altered); }

  void Commit() override {
    // A job's readers expect a file even of no rows.
    if (printer_ && options_.is_job && !has_rows_) StartText();
    if (printer_ && (has_rows_ || options_.is_job)) EndText();
    const std::string staged = draft_ ? std::exchange(draft_, nullptr)->Finish() : "";
    session_.state().Claim(kind_, receipt_);
    Entry entry = session_.state().Get(into_);
    // What was printed is gone, so no later run may count on it.
    if (has_rows_ && !is_direct() && !std::exchange(entry.has_rows, true)) session_.state().Save(entry);
    if (!staged.empty()) session_.outbox().Hold(entry, staged, /*has_plain_rows=*/true);
    if (options_.is_job && entry.visibility == Entry::Visibility::kShown) session_.Release(entry);
    session_.Commit();
  }

  void BuildIndexes(const Layout& table) override {
    MakeTableEditor(session_)->BuildIndexes(table);
    session_.Commit();
    session_.outbox().PublishAll();
  }

  void Interrupt() override { session_.state().database().Interrupt(); }

 private:
  // Standard output has no file names to tell whose rows these are.
  [[nodiscard]] bool is_in_stream() const { return options_.directory.empty() && !options_.is_job; }
  [[nodiscard]] bool is_direct() const { return options_.directory.empty() && options_.is_job; }

  std::string& Text() { return draft_ ? draft_->text() : direct_; }

  void PrintIfDirect() {
    if (is_direct()) PrintOut(session_.style().Encode(direct_, encoded_));
    direct_.clear();
  }

  void StartText() {
    if (!is_direct()) {
      draft_ = session_.NewDraft();
      if (!is_in_stream()) return printer_->AppendHead(Text());
      Text() += FormatOf(session_.style()).start_of_changes(session_.style());
      return;
    }
    // The ranges of a table share one head, which comes before any of their rows.
    static std::mutex mutex;
    static std::set<TableName> headed;
    const std::lock_guard lock(mutex);
    if (headed.insert(into_.source).second) printer_->AppendHead(direct_);
    PrintIfDirect();
  }

  void EndText() {
    const Style& style = session_.style();
    is_in_stream() ? FormatOf(style).append_event({Event::Kind::kCommit}, style, Text()) : printer_->AppendTail(Text());
    PrintIfDirect();
  }

  // In short transactions, which let the stream take turns. Rows of a range that is never committed do no harm: it is
  // read again and replayed over, or its table starts from empty.
  void Keep(std::span<const std::string_view> rows) {
    Sqlite& database = session_.state().database();
    database.Begin(/*is_durable=*/false);
    for (const std::string_view row : rows) kept_->Put(row);
    database.Commit();
  }

  Session session_;
  const FileOptions& options_;
  Layout into_;
  std::string kind_;
  std::string receipt_;
  bool has_rows_ = false;
  std::unique_ptr<RowEncoder> encoder_;
  std::unique_ptr<RowPrinter> printer_;
  std::optional<KeptRows> kept_;
  std::unique_ptr<Draft> draft_;
  std::string direct_;
  std::string encoded_;
};

}  // namespace

std::unique_ptr<BulkLoader> OpenFilesBulkLoader(const Config& config, WriteMode mode) {
  if (mode == WriteMode::kInsert) return std::make_unique<FilesBulkLoader>(config);
  throw Error(ErrorCode::kConfig, "files take no upserts", "use the mode insert or truncate");
}

}  // namespace binlogsync::files
