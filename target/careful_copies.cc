#include "common/model/error.h"
#include "target/careful_writer.h"

namespace binlogsync {
namespace {

class CarefulBulkLoader final : public BulkLoader {
 public:
  CarefulBulkLoader(const Config& config, std::string position, Error refusal)
      : target_(OpenTarget(config)),
        policy_{config.target.reject_limit, /*is_careful=*/true},
        position_(std::move(position)),
        refusal_(std::move(refusal)) {}  // NOLINT(bugprone-throw-keyword-missing): thrown later.

  RowEncoder& Begin(const Layout& into, const std::string& kind, const std::string& receipt) override {
    source_ = into.source;
    target_->rejects().Claim(kind, receipt);
    writer_.emplace(*target_, into, policy_).MoveTo(position_);
    rows_aside_before_ = writer_->set_aside().all().size();
    return writer_->encoder();
  }

  void Write(std::span<const std::string_view> rows) override {
    writer_->Write({.inserted = {rows.begin(), rows.end()}});
  }

  // The rows that the target rejects are set aside.
  std::optional<Refusal> TryWrite(std::span<const std::string_view> rows) override {
    Write(rows);
    return std::nullopt;
  }

  void RecordAltered(std::span<const AlteredValue> altered) override { target_->RecordAltered(source_, altered); }

  void Commit() override {
    if (writer_->set_aside().all().size() == rows_aside_before_) throw Error(refusal_);
    writer_->set_aside().Store();
    Finish();
  }

  void BuildIndexes(const Layout& table) override {
    target_->editor().BuildIndexes(table);
    Finish();
  }

  // Its statements are short, and give up on locks by themselves.
  void Interrupt() override {}

 private:
  void Finish() {
    target_->Commit(std::nullopt);
    target_->Settle();
  }

  std::unique_ptr<Target> target_;
  RejectPolicy policy_;
  std::string position_;
  Error refusal_;
  TableName source_;
  std::size_t rows_aside_before_ = 0;
  std::optional<CarefulWriter> writer_;
};

// Writes all rows of `from` through `into`.
void PourRows(TableWriter& from, CarefulWriter& into, const Layout& layout, const Refusal& refusal) {
  RowLookup everything;
  for (std::uint32_t place = 0; place < layout.columns.size(); ++place) {
    everything.wanted.push_back(place);
    if (from.CellFormat(place) == into.CellFormat(place)) continue;
    const std::string name = layout.source.ToString();
    throw Error(ErrorCode::kTargetRefused, name + ": " + refusal.cause,
                "a column's type changed while the table was copied; run binlogsync resync " + name);
  }
  from.Lookup(everything, [&](std::vector<std::string>& page) {
    into.Write({.inserted = {page.begin(), page.end()}});
    return true;
  });
}

}  // namespace

std::unique_ptr<BulkLoader> OpenCarefulBulkLoader(const Config& config, std::string position, Error refusal) {
  return std::make_unique<CarefulBulkLoader>(config, std::move(position), std::move(refusal));
}

void ReplaceCarefully(Target& target, const StandingTable& table, const Layout& incoming, const RejectPolicy& policy,
                      std::string position) {
  const auto replace = [&] { target.editor().Replace(table, incoming); };
  if (!policy.is_careful) return replace();
  const std::optional<Refusal> refusal = target.rejects().Attempt(replace);
  if (!refusal) return;

  // A trial finds the rows at fault, which then leave `incoming`.
  std::optional<CarefulWriter> trial;
  std::set<std::string> known;
  target.rejects().Rehearse([&] {
    const Layout replaced = incoming.At(table.layout);
    target.editor().Reset(table.layout, replaced);
    trial.emplace(target, replaced, policy).MoveTo(std::move(position));
    for (const auto& [identity, row] : trial->set_aside().all()) known.insert(row.id);
    PourRows(*target.Open(incoming), *trial, incoming, *refusal);
  });
  TableDelta leaving;
  for (const auto& [identity, row] : trial->set_aside().all()) {
    if (known.contains(row.id)) continue;
    if (!incoming.key.empty()) {
      leaving.deleted.emplace_back(identity);
    } else if (!leaving.surplus.empty() && leaving.surplus.back().row == identity) {
      ++leaving.surplus.back().copies;
    } else {
      leaving.surplus.push_back({identity, 1});
    }
  }
  target.Open(incoming)->Apply(leaving);
  trial->set_aside().Store();
  replace();
}

}  // namespace binlogsync
