#include "cli/jobs/destination.h"

#include <fmt/core.h>

#include <algorithm>

#include "cli/jobs/bound_sql.h"
#include "cli/jobs/job_name.h"
#include "common/mysql/connection.h"
#include "common/postgres/connection.h"
#include "target/careful_writer.h"

namespace binlogsync::jobs {
namespace {

constexpr const char* kCreatedRecord = "created";
// Stands while the table may look like a pipeline's, which outlasts a crash where DDL commits by itself.
constexpr const char* kChangingRecord = "changing";

constexpr std::uint64_t kMostRejectedInMemory = 100'000;

bool StartsWith(const std::vector<std::string>& all, const std::vector<std::string>& head) {
  return std::ranges::mismatch(head, all).in1 == head.end();
}

}  // namespace

void RunStatement(Target& target, const Job& job, const std::string& statement, const NamedTable* table) {
  constexpr std::size_t kMostShown = 60;
  const std::string bound = BindSql(statement, job.config.target.kind, job.parameters, table);
  try {
    target.RunSql(bound);
  } catch (const Error& error) {
    if (IsTransient(error.code())) throw;
    // A string in it may be a secret.
    std::size_t shown = std::min({statement.find_first_of("'\""), statement.size(), kMostShown});
    while (shown > 0 && (statement[shown] & 0xC0) == 0x80) --shown;
    std::string head = statement.substr(0, shown);
    std::ranges::replace(head, '\n', ' ');
    throw Error(error.code(),
                fmt::format("the statement \"{}{}\": {}", head, shown < statement.size() ? "..." : "", error.what()),
                error.remedy().starts_with("GRANT") ? error.remedy()
                                                    : "correct that statement, or what it needs in the target");
  }
}

Destination::Destination(const Job& job, const Task& task) : job_(job), task_(task) {
  const bool is_named = !task.target_schema.empty() && !task.target_name.empty();
  if (!is_named) place_ = MapTable(job.config, {.name = task.sources.front().table});
  if (!task.target_schema.empty()) place_.schema = task.target_schema;
  if (!task.target_name.empty()) place_.name = task.target_name;
  place_.source = OriginOfTask(task);
  kind_ = "table " + Digest({place_.schema, place_.name});
}

void Destination::Look(Target& target, const Layout& rows) {
  TableEditor& editor = target.editor();
  records_ = target.Load(kind_);
  occupancy_ = editor.Examine(place_);
  facts_ = editor.FactsOf(rows.At(place_));
  if (PrintsRows(job_)) facts_.can_roll_back = false;
  created_.reset();
  if (occupancy_ == Occupancy::kAbsent) return;
  if (task_.empty_as_null) {
    const auto quoted = [this](const std::string& text) {
      return job_.config.target.kind == TargetKind::kMysql ? mysql::QuoteText(text) : postgres::QuoteText(text);
    };
    numeric_columns_ = target.RunSql(
        fmt::format("SELECT column_name FROM information_schema.columns WHERE table_schema = {} AND table_name = {} "
                    "AND numeric_precision IS NOT NULL AND data_type <> 'bit'",
                    quoted(place_.schema), quoted(place_.name)));
  }
  // A target of files shows each job only its own tables.
  if (job_.config.target.kind != TargetKind::kFiles && !editor.IsForeign(place_)) {
    if (!records_.contains(kChangingRecord)) {
      throw Error(ErrorCode::kTargetConflict,
                  fmt::format("the target table {} belongs to a streaming pipeline", name()),
                  "copy into another table; if that pipeline is gone for good, drop the table first");
    }
    editor.Disown(place_);
  }
  if (records_.contains(kChangingRecord)) Erase(target, kChangingRecord);
  if (records_.contains(kCreatedRecord)) created_ = Loaded<CreatedTable>(records_.at(kCreatedRecord));
  if (created_ && !StartsWith(facts_.columns, created_->columns)) created_.reset();  // The user made another.
}

std::vector<std::uint32_t> Destination::NullIfEmpty(const Layout& rows) const {
  std::vector<std::uint32_t> places;
  for (const LayoutColumn& column : rows.columns) {
    const auto is_it = [&column](const auto& row) { return SameName(row.at(0).value_or(""), column.name); };
    if (std::ranges::any_of(numeric_columns_, is_it)) places.push_back(column.source_place);
  }
  return places;
}

void Destination::Put(Target& target, const std::string& name, const std::string& body) {
  target.Put(kind_, name, body);
  records_[name] = body;
}

void Destination::Erase(Target& target, const std::string& name) {
  target.Erase(kind_, name);
  records_.erase(name);
}

void Destination::RunHooks(Target& target, const Statements& statements) const {
  if (statements.empty()) return;
  const NamedTable table{target.editor().FactsOf(place_).sql_name, place_.name};
  for (const std::string& statement : statements) {
    RunStatement(target, job_, statement, &table);
  }
}

void Destination::Match(Layout& rows, const Layout& first) const {
  rows = rows.At(place_);
  std::vector<std::string> names = task_.target_columns;
  if (names == std::vector<std::string>{"*"}) names = facts_.columns;
  // The columns of queries have no names to rely on.
  if (names.empty() && &rows != &first && (!task_.select.empty() || !task_.sources.front().query.empty())) {
    for (const LayoutColumn& column : first.columns) names.push_back(column.name);
  }
  if (names.empty()) return;
  if (names.size() != rows.columns.size()) {
    throw Error(
        ErrorCode::kConfig,
        fmt::format("{} columns are read, and {} of {} are to be written", rows.columns.size(), names.size(), name()),
        "list as many on both sides");
  }
  for (std::size_t place = 0; place < names.size(); ++place) rows.columns[place].name = names[place];
}

void Destination::Change(Target& target, const std::optional<CreatedTable>& result,
                         const std::function<void()>& change) {
  Put(target, kChangingRecord, "");
  if (result) Put(target, kCreatedRecord, Stored(*result));
  change();
  target.editor().Disown(place_);
  Erase(target, kChangingRecord);
  if (!result) return;
  CreatedTable created = *result;
  created.columns = target.editor().FactsOf(result->layout).columns;
  Put(target, kCreatedRecord, Stored(created));
}

void Destination::Create(Target& target, const Layout& rows) {
  Change(target, CreatedTable{rows}, [&] { target.editor().Create(rows, nullptr); });
  Look(target, rows);
}

void Destination::BuildIndexes(Target& target) {
  const Layout layout = created_->layout;
  target.editor().BuildIndexes(layout);
  NoteIndexed(target);
  Look(target, layout);
}

void Destination::NoteIndexed(Target& target) {
  if (!created_) return;
  CreatedTable created = *created_;
  created.is_indexed = true;
  Put(target, kCreatedRecord, Stored(created));
}

Layout Destination::Shadow(const Layout& rows) const {
  return rows.At({.schema = std::string(kBookkeepingSchema), .name = "job_" + Digest({job_.config.name, kind_})});
}

// The user's table gets no key and no index from us.
StandingTable Destination::Standing(const Layout& rows) const {
  if (created_) return {created_->layout};
  StandingTable standing{rows, /*adopted=*/true};
  standing.layout.key.clear();
  standing.layout.indexes.clear();
  return standing;
}

void Destination::CreateShadow(Target& target, const Layout& rows) const {
  DropShadow(target);
  const StandingTable standing = Standing(rows);
  target.editor().Create(Shadow(rows), occupancy_ == Occupancy::kAbsent ? nullptr : &standing);
}

void Destination::DropShadow(Target& target) const {
  const Layout shadow = Shadow(place_);
  if (target.editor().Examine(shadow) != Occupancy::kAbsent) target.editor().Drop(shadow);
}

void Destination::Publish(Target& target, const Layout& rows, std::optional<std::uint64_t> may_reject,
                          const std::string& origin) {
  const StandingTable standing = Standing(rows);
  const Layout incoming = Shadow(is_users() ? standing.layout : rows);
  const std::uint64_t kept_before = may_reject ? target.rejects().Count() : 0;
  const RejectPolicy policy{kept_before + std::min(may_reject.value_or(0), kMostRejectedInMemory),
                            may_reject.has_value()};
  Change(target, is_users() ? std::nullopt : std::optional(CreatedTable{.layout = rows, .is_indexed = true}), [&] {
    if (occupancy_ == Occupancy::kAbsent) return target.editor().Move(incoming, rows);
    ReplaceCarefully(target, standing, incoming, policy, origin);
  });
}

}  // namespace binlogsync::jobs
