#include "cli/verify/verifier.h"

#include <fmt/core.h>

#include <algorithm>

#include "cli/verify/comparison.h"
#include "common/model/plural.h"
#include "common/mysql/hosts.h"
#include "common/mysql/source.h"
#include "common/service/log.h"
#include "snapshot/table_reader.h"

namespace binlogsync::verify {
namespace {

constexpr int kAlignedTries = 5;

Verdict EqualIn(std::uint64_t rows) { return {Verdict::Kind::kEqual, Plural(rows, "row")}; }

Verdict Different(std::string detail) { return {Verdict::Kind::kDiffers, std::move(detail)}; }

bool HasSameColumns(const Table& one, const Table& other) {
  return std::ranges::equal(one.columns, other.columns, SameName, &Column::name, &Column::name);
}

void RequireStreaming(const loader::TableState& table) {
  if (table.phase == loader::TablePhase::kStale) throw CannotTell{"it is being copied, as " + table.stale_reason};
}

}  // namespace

Verifier::Verifier(const Config& config, LoaderWatch& watch, std::uint64_t limit, std::stop_token stop)
    : config_(config), watch_(watch), limit_(limit), stop_(std::move(stop)), tables_(watch.LoadTables()) {
  Reconnect();
}

void Verifier::Reconnect() {
  source_ = mysql::ConnectPreferring(config_.source.address, watch_.Applied());
  scanner_.emplace(config_, source_->address(), stop_);
}

Verdict Verifier::Check(const TableName& name, const Tell& tell) {
  std::string obstacle = "the loader did not stop at the position that the source was read at";
  // A failure may come of DDL that the loader has yet to see, so it is never a verdict by itself.
  const auto attempt = [&](const auto& check) -> std::optional<Verdict> {
    std::optional<Verdict> verdict;
    try {
      verdict = check();
      scanner_->Close();
    } catch (const CannotTell& cannot) {
      verdict = {Verdict::Kind::kCannotTell, cannot.reason};
      scanner_->Close();
    } catch (const Error& error) {
      log::Debug("{}: {}", name.ToString(), error.what());
      obstacle = error.Describe();
      watch_.Resume();
      Reconnect();
    }
    watch_.Resume();
    return verdict;
  };
  std::optional<Verdict> verdict;
  if (const auto known = tables_.find(name); known != tables_.end()) {
    verdict = attempt([&] { return CheckUnaligned(known->second); });
  }
  for (int tries = 0; !verdict && tries < kAlignedTries && !stop_.stop_requested(); ++tries) {
    verdict = attempt([&] { return CheckAligned(name, tries == 0, tell); });
  }
  return verdict.value_or(Verdict{Verdict::Kind::kCannotTell, obstacle});
}

// Takes no lock and needs no loader, but can only find the table equal.
std::optional<Verdict> Verifier::CheckUnaligned(const loader::TableState& table) {
  if (table.phase != loader::TablePhase::kStreaming) return std::nullopt;
  const std::optional<Table> definition = snapshot::ReadDefinition(*source_, table.name);
  if (!definition || !HasSameColumns(*definition, *table.definition)) return std::nullopt;
  const Position applied = watch_.Applied();
  scanner_->Open(*table.definition, table.target->layout, snapshot::SplitIntoRanges(*source_, *definition), {});
  const Checksums checksums = SumUp(*scanner_);
  // With a key, changes still to come leave equal rows equal. With none, they may hide a lost or doubled row.
  const bool may_hide = table.target->layout.key.empty() && !applied.Includes(mysql::CurrentPosition(*source_));
  return checksums.AreEqual() && !may_hide ? std::optional(EqualIn(checksums.source_rows)) : std::nullopt;
}

// Compares both sides as they were at one position. Returns nothing if they could not be brought to one.
std::optional<Verdict> Verifier::CheckAligned(const TableName& name, bool is_first_try, const Tell& tell) {
  tables_ = watch_.LoadTables();
  if (tables_.contains(name)) RequireStreaming(tables_.at(name));
  // Views are not kept open while the loader works off a backlog.
  const std::optional<Table> definition = snapshot::ReadDefinition(*source_, name);
  watch_.AwaitPosition(mysql::CurrentPosition(*source_));
  tables_ = watch_.LoadTables();
  if (snapshot::ReadDefinition(*source_, name) != definition) return std::nullopt;
  if (!tables_.contains(name)) {
    return definition ? Different("the source has the table, and the binlog did not tell of it")
                      : Verdict{Verdict::Kind::kEqual, "dropped meanwhile"};
  }
  const loader::TableState table = tables_.at(name);
  RequireStreaming(table);
  if (!definition) return Different("the source lacks the table, and the binlog did not tell of its drop");
  if (!HasSameColumns(*definition, *table.definition)) {
    return Different("the source has other columns than the binlog told of");
  }

  std::vector<std::string> ranges = snapshot::SplitIntoRanges(*source_, *definition);
  if (!is_first_try || !watch_.Applied().Includes(mysql::CurrentPosition(*source_))) watch_.Pause();
  snapshot::ReadViews views = snapshot::OpenReadViews(
      *source_, {&*definition, 1}, std::min<std::size_t>(ranges.size(), config_.snapshot.workers), watch_.Applied());
  // From its first read on, a view keeps DDL off the table.
  views.connections[0].Query(fmt::format("SELECT 1 FROM {} LIMIT 1", mysql::QuoteName(name)));
  watch_.StopAt(views.position);
  watch_.AwaitPosition(views.position);
  std::optional<Verdict> conflict;
  try {
    scanner_->Open(*table.definition, table.target->layout, std::move(ranges), std::move(views.connections));
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kTargetConflict) throw;
    conflict = Different(error.what());
  }
  tables_ = watch_.LoadTables();
  const bool is_same = tables_.contains(name) && loader::Serialize(tables_.at(name)) == loader::Serialize(table);
  if (!is_same || !views.position.Includes(watch_.Applied())) return std::nullopt;
  watch_.Resume();
  return conflict ? conflict : Compare(tell);
}

Verdict Verifier::Compare(const Tell& tell) {
  const Checksums checksums = SumUp(*scanner_);
  if (checksums.AreEqual()) return EqualIn(checksums.source_rows);
  const Differences found = Narrow(*scanner_, checksums, limit_, tell);
  std::string detail =
      fmt::format("{}{} missing, {} extra", found.are_all_counted ? "" : "at least ", found.missing, found.extra);
  if (!scanner_->layout().key.empty()) detail += fmt::format(", {} changed", found.changed);
  detail += " of " + Plural(checksums.source_rows, "row");
  for (const std::string& column : found.columns) {
    detail += (&column == found.columns.data() ? "; they differ in " : ", ") + column;
  }
  return Different(detail);
}

}  // namespace binlogsync::verify
