#include "loader/copies.h"

#include <algorithm>
#include <bit>

#include "common/model/random_name.h"
#include "common/mysql/history.h"
#include "common/mysql/hosts.h"
#include "common/service/failpoint.h"
#include "common/service/log.h"
#include "loader/cascade_groups.h"
#include "snapshot/range_copy.h"

namespace binlogsync::loader {
namespace {

// Each takes locks on several relations, of which a transaction can hold only so many.
constexpr std::size_t kMostPublishedAtOnce = 100;

// Each turn of the loader looks at them all. Those that have failed do not count, or they could hold up the rest.
constexpr std::size_t kMostCopiesAtOnce = 100;

// How often a one-shot run tries a step of a copy.
constexpr unsigned kTriesAfterRefusal = 3;
constexpr unsigned kTriesInOutage = 9;

// Between tries to publish a copy that the target refuses. The stream waits during each.
constexpr unsigned kMostSecondsBetweenPublishing = 30;

bool IsShadow(const Layout& into) { return into.schema == kBookkeepingSchema; }

std::string Described(const std::vector<TableName>& names) {
  const std::string first = names.front().ToString();
  return names.size() == 1 ? first : fmt::format("the {} tables linked with {}", names.size(), first);
}

}  // namespace

Copies::Copies(Tables& tables, Persistence persistence, CopyProgress& progress)
    : tables_(tables), persistence_(persistence), progress_(progress), copier_(tables.config(), progress.rows_copied) {
  progress_.rows_expected = progress_.rows_copied.load();
  for (const auto& [id, stored] : tables_.target().Load(kCopyRecords)) Resume(id, ParseCopyState(stored));
}

void Copies::Resume(const std::string& id, CopyState state) {
  for (const TableName& name : state.names) copy_ids_[name] = id;
  const Phase phase = state.high ? Phase::kCatchingUp : Phase::kPrepared;
  Copy& copy = copies_[id] = {phase, std::move(state)};
  snapshot::CopyPlan& plan = copy.state.plan;
  const std::map<std::string, std::string> receipts = tables_.target().Load(snapshot::ReceiptKind(id));
  bool can_resume = true;
  for (std::size_t place = 0; place < plan.tables.size(); ++place) {
    const snapshot::TableCopy& table = plan.tables[place];
    std::size_t left = 0;
    for (std::size_t range = 0; range < table.ranges.size(); ++range) {
      left += receipts.contains(snapshot::ReceiptName(place, range)) ? 0 : 1;
    }
    progress_.rows_expected += tables_.Find(table.definition.name)->estimated_rows * left / table.ranges.size();
    // The read views are gone, so the rest is read at other positions.
    if (left > 0) plan.exact = false;
    can_resume = can_resume && (left == 0 || !table.definition.Key().empty()) &&
                 tables_.target().editor().Examine(table.into) != Occupancy::kAbsent;
  }
  if (!can_resume) return Discard(id);
  Save(id, copy);
  if (phase == Phase::kPrepared) log::Info("resuming the copy of {}", Described(copy.state.names));
}

bool Copies::HasNews() { return scheduled_at_ != tables_.revision() + revision_ || copier_.HasReports(); }

void Copies::Advance(const StreamCursor& stream) {
  std::vector<std::string> planned;
  for (snapshot::CopyReport& report : copier_.TakeReports()) {
    const auto found = copies_.find(report.id);
    if (found == copies_.end()) continue;
    if (auto* plan = std::get_if<snapshot::CopyPlan>(&report.news)) {
      TakePlan(found->second, std::move(*plan));
      planned.push_back(report.id);
    } else if (auto* finished = std::get_if<snapshot::CopyFinished>(&report.news)) {
      found->second.phase = Phase::kFinished;
      found->second.high = std::move(finished->high);
    } else {
      TakeFailure(report.id, std::get<snapshot::CopyFailed>(report.news));
    }
  }
  // A plan's definitions may link its tables with others, and then they are planned again together.
  ReconcileCascadeGroups(tables_);
  Schedule(stream);
  for (const std::string& id : planned) {
    if (const auto found = copies_.find(id); found != copies_.end()) Prepare(id, found->second);
  }
  scheduled_at_ = tables_.revision() + revision_;
  progress_.tables_left = tables_.stale_count();
}

void Copies::Schedule(const StreamCursor& stream) {
  std::vector<TableName> no_longer_stale;
  for (const auto& [name, id] : copy_ids_) {
    const TableState* table = tables_.Find(name);
    if (table == nullptr || table->phase != TablePhase::kStale) no_longer_stale.push_back(name);
  }
  for (const TableName& name : no_longer_stale) Cancel(name);

  std::set<TableName> seen;
  std::vector<TableName> regrouped;
  for (const auto& [name, id] : copy_ids_) {
    if (seen.contains(name)) continue;
    const std::vector<TableName> group = GroupOf(tables_, name);
    seen.insert(group.begin(), group.end());
    if (!std::ranges::includes(copies_.at(id).state.names, group))
      std::ranges::copy(group, std::back_inserter(regrouped));
  }
  for (const TableName& name : regrouped) Cancel(name);

  auto untroubled = static_cast<std::size_t>(
      std::ranges::count_if(copies_, [](const auto& entry) { return !entry.second.has_failed; }));
  for (const TableName& name : tables_.index().stale()) {
    if (copy_ids_.contains(name)) continue;
    if (untroubled >= kMostCopiesAtOnce) return ExpectRowsOfWaiting();
    untroubled += Request(GroupOf(tables_, name), stream).has_failed ? 0 : 1;
  }
  expected_ahead_.clear();
}

const Copies::Copy& Copies::Request(const std::vector<TableName>& group, const StreamCursor& stream) {
  const std::string id = RandomName();
  snapshot::CopyRequest request{.names = group, .least = stream.applied()};
  unsigned failures = 0;
  for (const TableName& name : group) {
    copy_ids_[name] = id;
    request.must_be_exact = request.must_be_exact || must_be_exact_.contains(name);
    if (const auto failed = failures_.find(name); failed != failures_.end())
      failures = std::max(failures, failed->second);
    if (expected_ahead_.erase(name) == 0) progress_.rows_expected += tables_.Find(name)->estimated_rows;
  }
  Copy& copy = copies_[id];
  copy.state = {.names = group, .from = {stream.segment, stream.at}};
  copy.has_failed = failures > 0;
  copier_.Request(id, std::move(request), failures);
  return copy;
}

void Copies::ExpectRowsOfWaiting() {
  if (!expected_ahead_.empty()) return;
  for (const TableName& name : tables_.index().stale()) {
    if (copy_ids_.contains(name)) continue;
    expected_ahead_.insert(name);
    progress_.rows_expected += tables_.Find(name)->estimated_rows;
  }
}

void Copies::TakePlan(Copy& copy, snapshot::CopyPlan plan) {
  copy.state.plan = std::move(plan);
  for (const snapshot::TableCopy& planned : copy.state.plan.tables) {
    TableState* table = tables_.Find(planned.definition.name);
    if (table == nullptr || table->phase != TablePhase::kStale || table->definition == planned.definition) continue;
    table->definition = planned.definition;
    tables_.Save(*table);
  }
}

void Copies::Prepare(const std::string& id, Copy& copy) {
  for (snapshot::TableCopy& planned : copy.state.plan.tables) {
    TableState& table = *tables_.Find(planned.definition.name);
    const Layout layout = tables_.WantedLayout(planned.definition);
    for (const std::string& line : IdleSettings(tables_.config(), planned.definition)) log::Warning("{}", line);
    tables_.LearnCollations(layout);
    tables_.Remap(table);
    const bool has_own = table.target && !table.dropped_at_source;
    const bool is_new = !IsShadow(layout) && !has_own && tables_.Claim(table, layout) == Occupancy::kAbsent;
    // Readers keep what they have until the copy is whole; a table that never had a whole one is filled in place.
    if (IsShadow(layout) || table.filled) {
      planned.into = Scratch(layout, IsShadow(layout) ? "ancestor" : "copy");
      tables_.target().editor().Create(planned.into, table.target ? &*table.target : nullptr);
    } else {
      planned.into = layout;
      if (!is_new) tables_.MakeEmpty(table, layout);
    }
    tables_.target().ForgetAltered(table.name);
    tables_.target().rejects().Forget(table.name);
    tables_.Save(table);
  }
  copy.phase = Phase::kPrepared;
  copy.began = std::chrono::steady_clock::now();
  Save(id, copy);
  failpoint::Pass("copy.before_prepare_commit");
  log::Info("copying {}", Described(copy.state.names));
}

void Copies::StartPrepared() {
  for (auto& [id, copy] : copies_) {
    if (copy.phase != Phase::kPrepared) continue;
    copy.phase = Phase::kCopying;
    const std::map<std::string, std::string> receipts = tables_.target().Load(snapshot::ReceiptKind(id));
    NoteCopyStarted(tables_, copy.state.plan, receipts);
    copier_.Start(id, copy.state.plan, receipts);
  }
}

void Copies::TakeFailure(const std::string& id, const snapshot::CopyFailed& failure) {
  const std::vector<TableName> names = copies_.at(id).state.names;
  const Error error = failure.error.Within("copying " + Described(names));
  const bool is_transient = IsTransient(error.code());
  const bool gives_up = failure.failures >= (is_transient ? kTriesInOutage : kTriesAfterRefusal);
  if (error.code() == ErrorCode::kConfig || (gives_up && persistence_ == Persistence::kOneShot)) throw Error(error);
  ReportFailure(id, error, failure.failures);
  if (!failure.abandoned) return;
  for (const TableName& name : names) failures_[name] = failure.failures;
  Discard(id);
}

void Copies::ReportFailure(const std::string& id, const Error& error, unsigned failures) {
  if (std::has_single_bit(failures)) {
    log::Write(IsTransient(error.code()) ? log::Level::kWarning : log::Level::kError,
               fmt::format("loader: [{}] {}", ToString(error.code()), error.Describe()));
  }
  copies_.at(id).has_failed = true;
  NoteCopyFailed(copies_.at(id).state.names, error);
  tables_.target().Put(kErrorRecords, id, error.Describe());
}

void Copies::Cancel(const TableName& name) {
  if (const auto found = copy_ids_.find(name); found != copy_ids_.end()) Discard(std::string(found->second));
}

void Copies::CancelAsInexact(const TableName& name) {
  must_be_exact_.insert(name);
  Cancel(name);
}

void Copies::Discard(const std::string& id) {
  copier_.Cancel(id);
  if (const Copy& copy = copies_.at(id); copy.phase != Phase::kPlanning) {
    for (const snapshot::TableCopy& table : copy.state.plan.tables) {
      if (IsShadow(table.into)) tables_.target().editor().Drop(table.into);
    }
  }
  Forget(id);
}

void Copies::Forget(const std::string& id) {
  ++revision_;
  const Copy& copy = copies_.at(id);
  tables_.target().Erase(kErrorRecords, id);
  if (copy.phase != Phase::kPlanning) {
    tables_.target().Erase(kCopyRecords, id);
    tables_.target().EraseAll(snapshot::ReceiptKind(id));
  }
  for (const TableName& name : copy.state.names) copy_ids_.erase(name);
  copies_.erase(id);
}

void Copies::Save(const std::string& id, const Copy& copy) {
  ++revision_;
  tables_.target().Put(kCopyRecords, id, Serialize(copy.state));
}

const Copies::Copy* Copies::CopyOf(const TableName& name) const {
  const auto found = copy_ids_.find(name);
  return found == copy_ids_.end() ? nullptr : &copies_.at(found->second);
}

const char* Copies::StateOf(const TableName& name) const {
  const Copy* copy = CopyOf(name);
  if (copy == nullptr || copy->phase == Phase::kPlanning) return monitor::table_state::kWaiting;
  return copy->phase < Phase::kFinished ? monitor::table_state::kCopying : monitor::table_state::kCatchingUp;
}

bool Copies::Includes(const TableName& name, const TransactionId& transaction) const {
  const Copy* copy = CopyOf(name);
  return copy != nullptr && copy->phase != Phase::kPlanning && copy->state.plan.low.Includes(transaction);
}

const snapshot::TableCopy* Copies::PreparedCopyOf(const TableName& name) const {
  const Copy* copy = CopyOf(name);
  if (copy == nullptr || copy->phase == Phase::kPlanning) return nullptr;
  const auto& planned = copy->state.plan.tables;
  const auto found =
      std::ranges::find(planned, name, [](const snapshot::TableCopy& table) { return table.definition.name; });
  return found == planned.end() ? nullptr : &*found;
}

bool Copies::CopiesAs(const TableName& name, const Layout& layout) const {
  const snapshot::TableCopy* planned = PreparedCopyOf(name);
  const std::optional<StandingTable>& target = tables_.Find(name)->target;
  return planned != nullptr && target && SamePlace(target->layout, layout) && layout.At(planned->into) == planned->into;
}

const Table* Copies::DefinitionBefore(const TableName& name, const TransactionId& transaction) const {
  const snapshot::TableCopy* planned = PreparedCopyOf(name);
  return planned == nullptr || Includes(name, transaction) ? nullptr : &planned->definition;
}

std::optional<StreamCursor> Copies::EarliestNeed() const {
  const StreamCursor* earliest = nullptr;
  for (const auto& [id, copy] : copies_) {
    const StreamCursor& from = copy.state.from;
    if (copy.phase != Phase::kCatchingUp && (earliest == nullptr || from.segment < earliest->segment)) earliest = &from;
  }
  return earliest == nullptr ? std::nullopt : std::optional(*earliest);
}

void Copies::Rewind(const ResumePoint& start) {
  for (auto& [id, copy] : copies_) {
    copy.state.from = {0, start};
    if (copy.phase != Phase::kPlanning) Save(id, copy);
  }
}

std::optional<StreamCursor> Copies::FormCatchUp() {
  std::optional<StreamCursor> start;
  for (auto& [id, copy] : copies_) {
    if (copy.phase != Phase::kFinished || std::chrono::steady_clock::now() < copy.next_try) continue;
    if (!start || copy.state.from.segment < start->segment) start = copy.state.from;
    copy.phase = Phase::kCatchingUp;
    copy.state.high = copy.high;
    Save(id, copy);
  }
  return start;
}

bool Copies::catching_up() const {
  return std::ranges::any_of(copies_, [](const auto& entry) { return entry.second.phase == Phase::kCatchingUp; });
}

Routes Copies::CatchUpRoutes() const {
  Routes routes;
  for (const auto& [id, copy] : copies_) {
    if (copy.phase != Phase::kCatchingUp) continue;
    const snapshot::CopyPlan& plan = copy.state.plan;
    for (const snapshot::TableCopy& table : plan.tables) {
      routes[table.definition.name] = {&table.definition, &table.into, &plan.low,
                                       plan.exact ? nullptr : &*copy.state.high};
    }
  }
  return routes;
}

// A copy from another server than the stream's may hold transactions that a failover has lost. The stream would never
// get there, or on MariaDB seem to, so such a copy starts again. Returns those that cannot be told yet.
std::set<std::string> Copies::ConfirmOtherServers(const Position& stream) {
  const auto now = std::chrono::steady_clock::now();
  std::set<std::string> unconfirmed;
  for (const auto& [id, copy] : copies_) {
    if (copy.phase == Phase::kCatchingUp && copy.state.high->server != stream.server) unconfirmed.insert(id);
  }
  if (unconfirmed.empty() || now < next_confirmation_) return unconfirmed;
  std::vector<std::string> lost;
  try {
    mysql::Connection source = mysql::ConnectToContinuing(tables_.config().source.address, stream);
    std::erase_if(unconfirmed, [&](const std::string& id) {
      const mysql::Fate fate = mysql::FateOf(source, *copies_.at(id).state.high);
      if (fate == mysql::Fate::kLost) lost.push_back(id);
      return fate == mysql::Fate::kKept;
    });
  } catch (const Error& error) {
    log::Debug("copies from another server wait: {}", error.what());  // The miner reports it.
  }
  next_confirmation_ = std::chrono::steady_clock::now() + std::chrono::seconds(1);
  for (const std::string& id : lost) {
    log::Warning("the copy of {} starts again: it holds transactions that the failover has lost",
                 Described(copies_.at(id).state.names));
    Discard(id);
  }
  return unconfirmed;
}

bool Copies::Publish(const StreamCursor& stream) {
  const std::set<std::string> unconfirmed = ConfirmOtherServers(stream.at.position);
  std::vector<std::string> whole;
  for (auto& [id, copy] : copies_) {
    const bool is_whole =
        copy.phase == Phase::kCatchingUp && stream.at.position.Includes(*copy.state.high) && !unconfirmed.contains(id);
    if (!is_whole || whole.size() == kMostPublishedAtOnce) continue;
    ReplaceRows(id, copy) ? whole.push_back(id) : PutOff(id, copy, stream);
  }
  for (const std::string& id : whole) {
    PublishCopy(copies_.at(id));
    Forget(id);
  }
  progress_.tables_left = tables_.stale_count();
  return !whole.empty();
}

// Puts the rows that were copied aside in their tables: in all of them or none. A refusal holds up only this copy.
bool Copies::ReplaceRows(const std::string& id, Copy& copy) {
  const snapshot::CopyPlan& plan = copy.state.plan;
  const auto replaces = [this](const snapshot::TableCopy& planned) {
    return IsShadow(planned.into) && tables_.Find(planned.definition.name)->target;
  };
  if (std::ranges::none_of(plan.tables, replaces)) return true;
  const RejectPolicy policy{tables_.reject_policy().limit, /*is_careful=*/true};
  const std::optional<Error> refusal = tables_.target().rejects().Guard([&] {
    for (const snapshot::TableCopy& planned : plan.tables) {
      if (!replaces(planned)) continue;
      ReplaceCarefully(tables_.target(), *tables_.Find(planned.definition.name)->target, planned.into, policy,
                       plan.Describe());
    }
  });
  if (!refusal) return true;
  if (persistence_ == Persistence::kOneShot) throw Error(*refusal);
  ReportFailure(id, *refusal, ++copy.refusals);
  return false;
}

// Takes a copy that is whole at `stream` out of the catch-up, which others need, as if it had been read there.
void Copies::PutOff(const std::string& id, Copy& copy, const StreamCursor& stream) {
  copy.phase = Phase::kFinished;
  copy.high = copy.state.plan.low = stream.at.position;
  copy.state.plan.exact = true;
  copy.state.from = stream;
  copy.state.high.reset();
  const std::chrono::seconds pause(std::min(copy.refusals, kMostSecondsBetweenPublishing));
  copy.next_try = std::chrono::steady_clock::now() + pause;
  Save(id, copy);
}

void Copies::PublishCopy(const Copy& copy) {
  for (const snapshot::TableCopy& planned : copy.state.plan.tables) {
    TableState& table = *tables_.Find(planned.definition.name);
    Layout layout = planned.into;
    if (IsShadow(planned.into) && table.target) layout = layout.At(table.target->layout);
    table.target = {std::move(layout), table.target && table.target->adopted};
    table.definition = planned.definition;
    table.phase = TablePhase::kStreaming;
    table.filled = true;
    table.stale_reason.clear();
    tables_.target().Erase(kDriftRecords, table.name.ToString());
    tables_.Save(table);
  }
  for (const TableName& name : copy.state.names) {
    must_be_exact_.erase(name);
    failures_.erase(name);
    if (tables_.Find(name)->phase == TablePhase::kStale) tables_.Drop(name);
  }
  if (copy.state.plan.tables.empty()) return;
  const std::chrono::duration<double> took = std::chrono::steady_clock::now() - copy.began;
  log::Info("copied {} in {:.1f} s; now streaming", Described(copy.state.names), took.count());
}

}  // namespace binlogsync::loader
