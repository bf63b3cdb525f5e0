#include "loader/row_applier.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "common/model/buffers.h"
#include "common/model/cells.h"
#include "common/model/json_patch.h"
#include "common/schema/catalog.h"

namespace binlogsync::loader {
namespace {

constexpr std::size_t kMostCascadeRows = 40000;

// Returns whether every value is logged, and is no patch.
bool ReadImage(Cursor& in, std::vector<Value>& values) {
  bool is_whole = true;
  for (Value& value : values) {
    value = ReadValue(in);
    is_whole = is_whole && value.kind != ValueKind::kNotLogged && value.kind != ValueKind::kJsonPatch;
  }
  return is_whole;
}

// A current row of a system-versioned table ends at the last moment that the server knows.
bool IsCurrent(const Value& row_end) {
  const DateTime end = row_end.moment();
  return end == DateTime{2038, 1, 19, 3, 14, 7, 999999} || end == DateTime{2106, 2, 7, 6, 28, 15, 999999};
}

// What a change of a system-versioned table does to its current rows.
std::optional<RowOperation> OnCurrentRows(RowOperation logged, const Value& end_before, const Value& end_after) {
  const bool was = logged != RowOperation::kInsert && IsCurrent(end_before);
  const bool is =
      logged != RowOperation::kDelete && (end_after.kind == ValueKind::kNotLogged ? was : IsCurrent(end_after));
  if (was) return is ? RowOperation::kUpdate : RowOperation::kDelete;
  return is ? std::optional(RowOperation::kInsert) : std::nullopt;
}

[[noreturn]] void GiveUp(const Destination& destination, Unfollowable::Kind kind, std::string reason) {
  throw Unfollowable{kind, destination.route.definition->name, std::move(reason)};
}

void RequireRows(const Destination& destination) {
  if (destination.writer->RequireRows()) return;
  GiveUp(destination, Unfollowable::Kind::kIncomplete, "its rows are logged in part, so the target must keep them");
}

bool LogsKey(const Layout& layout, const std::vector<Value>& values) {
  const auto is_logged = [&](const LayoutColumn& column) {
    return values[column.source_place].kind != ValueKind::kNotLogged;
  };
  if (layout.key.empty()) return std::ranges::all_of(layout.columns, is_logged);
  return std::ranges::all_of(layout.key, [&](std::uint32_t place) { return is_logged(layout.columns[place]); });
}

// In the target that label equals the invalid ENUM value, or is missing from a SET.
bool KeyHasEmptyLabel(const Layout& layout) {
  return std::ranges::any_of(layout.key, [&](std::uint32_t place) {
    return std::ranges::any_of(layout.columns[place].source.labels, &std::string::empty);
  });
}

bool ChangesKey(const Layout& layout, const std::vector<Value>& before, const std::vector<Value>& after) {
  return std::ranges::any_of(layout.key, [&](std::uint32_t place) {
    return before[layout.columns[place].source_place] != after[layout.columns[place].source_place];
  });
}

// MariaDB leaves virtual columns out of partial images even when what they are made of changes.
bool MayChange(const Table& table, std::size_t place, const std::vector<Value>& before,
               const std::vector<Value>& after) {
  if (after[place].kind != ValueKind::kNotLogged) return after[place] != before[place];
  const Column& column = table.columns[place];
  for (std::size_t input = 0; column.is_virtual && input < table.columns.size(); ++input) {
    // A virtual column is made only of earlier virtual ones, which ends the recursion.
    if (input >= place && table.columns[input].is_virtual) continue;
    const bool is_input = schema::IsComputedFrom(column, table.columns[input].name);
    if (is_input && MayChange(table, input, before, after)) return true;
  }
  return false;
}

// The target prints JSON its own way, so such a row read back does not equal the same row from the binlog.
bool IsKeylessWithJson(const Layout& layout) {
  return layout.key.empty() && std::ranges::any_of(layout.columns, [](const LayoutColumn& column) {
           return column.source.type == ColumnType::kJson;
         });
}

void TallyRows(const TableName& name, Destination& destination, metrics::Tally& tally) {
  constexpr std::array kOperations{"insert", "update", "delete"};
  for (std::size_t place = 0; place < kOperations.size(); ++place) {
    const std::uint64_t rows = std::exchange(destination.rows_counted[place], 0);
    if (rows != 0) tally.Add(metrics::kRows, {{"table", name.ToString()}, {"operation", kOperations[place]}}, rows);
  }
  if (destination.altered.empty()) return;
  tally.Add(metrics::kAlteredValues, {{"table", name.ToString()}}, destination.altered.size());
}

}  // namespace

RowApplier::RowApplier(Tables& tables, Routes routes, std::string binlog)
    : target_(tables.target()),
      binlog_(std::move(binlog)),
      telemetry_(tables.telemetry()),
      destinations_(tables, std::move(routes)),
      cascades_([this] { SendNetEffects(); }, kMostCascadeRows) {}

void RowApplier::ForgetSlot(std::uint32_t slot) {
  if (slot < by_slot_.size()) by_slot_[slot].reset();
}

Destination* RowApplier::DestinationOf(const TableShape& shape) {
  if (by_slot_.size() <= shape.slot) by_slot_.resize(shape.slot + 1);
  std::optional<Destination*>& known = by_slot_[shape.slot];
  if (!known) known = destinations_.Open(shape.name);
  return *known;
}

bool RowApplier::Apply(const TableShape& shape, const RowChanges& changes, const TransactionId& transaction) {
  Destination* const destination = DestinationOf(shape);
  if (destination == nullptr) return false;
  const Route& route = destination->route;
  if (route.definition->engine == "blackhole") return true;  // It logs rows and keeps none.
  if (route.holds != nullptr && route.holds->Includes(transaction)) return true;
  if (destination->checked_shape != shape.columns) {
    const std::string mismatch = schema::ShapeMismatch(*route.definition, shape.columns);
    if (!mismatch.empty()) GiveUp(*destination, Unfollowable::Kind::kShape, mismatch);
    destination->checked_shape = shape.columns;
  }
  if (changes.images.empty()) {
    GiveUp(*destination, Unfollowable::Kind::kIncomplete,
           "rows were logged without the defaults that they got, or were too large to stage");
  }
  converging_ = route.may_hold != nullptr && route.may_hold->Includes(transaction);
  if (converging_ && route.holds == nullptr && route.layout->key.empty()) {
    GiveUp(*destination, Unfollowable::Kind::kInexactCopy, "it has no key, and may hold some changes already");
  }
  // Replay would not notice two keys becoming one.
  if (converging_ && KeyHasEmptyLabel(*route.layout)) {
    GiveUp(*destination, Unfollowable::Kind::kInexactCopy, "its key has an empty label");
  }
  // A table with no key is read at one position even where the rest of its group is not.
  destination->net.set_converging(converging_ && !route.layout->key.empty());
  if (std::exchange(destination->written_in, transaction_number_) != transaction_number_) {
    locks_taken_ += 2 + route.layout->indexes.size() + route.layout->lookups.size();
  }

  if (destinations_.has_careful_writers()) destinations_.MoveTo(*destination, transaction, binlog_);

  before_.resize(shape.columns.size());
  after_.resize(shape.columns.size());
  for (Cursor in(changes.images); !in.empty();) {
    const std::size_t bytes_left = in.rest().size();
    if (changes.operation != RowOperation::kInsert && !ReadImage(in, before_) && !LogsKey(*route.layout, before_)) {
      GiveUp(*destination, Unfollowable::Kind::kIncomplete, "a row image lacks the columns that identify its row");
    }
    is_whole_ = changes.operation == RowOperation::kDelete || ReadImage(in, after_);
    encoded_before_.clear();
    encoded_after_.clear();
    MakeRoomIfLarge(encoded_before_, bytes_left - in.rest().size());
    MakeRoomIfLarge(encoded_after_, bytes_left - in.rest().size());
    std::optional<RowOperation> operation = changes.operation;
    if (const std::optional<std::uint32_t> end = route.definition->row_end) {
      operation = OnCurrentRows(changes.operation, before_.at(*end), after_.at(*end));
    }
    try {
      if (operation) ApplyRow(*destination, *operation, changes.unlogged_cascades);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kSchemaMismatch) throw;
      GiveUp(*destination, Unfollowable::Kind::kIncomplete, error.what());
    }
  }
  Recycle(encoded_before_);
  Recycle(encoded_after_);
  documents_.clear();
  if (cascades_.full()) cascades_.Resolve();
  return true;
}

void RowApplier::ApplyRow(Destination& destination, RowOperation operation, bool unlogged_cascades) {
  const Layout& layout = *destination.route.layout;
  RowEncoder& encoder = destination.writer->encoder();
  ++destination.rows_counted[static_cast<std::size_t>(operation)];
  if (operation != RowOperation::kDelete) {
    if (!is_whole_) operation == RowOperation::kInsert ? CompleteInsert(destination) : CompleteUpdate(destination);
    const std::size_t had_altered = destination.altered.size();
    encoder.EncodeRow(after_, encoded_after_, &destination.altered);
    for (const AlteredValue& value : std::span(destination.altered).subspan(had_altered)) {
      destinations_.arena().Charge(sizeof value + value.original.size());
      // Replay would not notice two keys becoming one.
      if (converging_ && value.in_key) GiveUp(destination, Unfollowable::Kind::kInexactCopy, "a key was substituted");
    }
  }
  if (operation != RowOperation::kInsert) {
    if (destination.linked || layout.key.empty()) {
      encoder.EncodeRow(before_, encoded_before_, nullptr);
    } else {
      encoder.EncodeKey(before_, encoded_before_);
    }
  }
  if (destination.careful != nullptr) destination.Note(encoded_before_, encoded_after_, destinations_.arena());
  if (!destination.linked) return destination.Add(Lent(encoded_before_), Lent(encoded_after_));

  // MySQL 9.6 logs a row that its own cascade reaches once more afterwards, as it was. Only a key finds it then.
  if (!unlogged_cascades && operation == RowOperation::kDelete && layout.key.empty() &&
      destination.linked->IsOnCycle()) {
    GiveUp(destination, Unfollowable::Kind::kIncomplete,
           "it has no key, and its foreign key actions may lead back to it");
  }
  if (HasUnloggedCell(encoded_before_)) RequireRows(destination);
  const bool may_cascade =
      unlogged_cascades && cascades_.MayCascade(*destination.linked, encoded_before_, encoded_after_);
  if (may_cascade && converging_) GiveUp(destination, Unfollowable::Kind::kInexactCopy, "a foreign key action ran");
  if (cascades_.holds_changes() && operation != RowOperation::kInsert && IsKeylessWithJson(layout)) cascades_.Resolve();
  cascades_.Add(*destination.linked, encoded_before_, encoded_after_, may_cascade);
}

// A large row moves to the arena, which would otherwise hold a second copy.
std::string_view RowApplier::Lent(std::string& encoded) {
  return encoded.size() > kLargeBytes ? destinations_.arena().Adopt(std::exchange(encoded, {}))
                                      : std::string_view(encoded);
}

void RowApplier::CompleteInsert(const Destination& destination) {
  for (const LayoutColumn& column : destination.route.layout->columns) {
    Value& value = after_[column.source_place];
    if (value.kind != ValueKind::kNotLogged) continue;
    if (column.source.generated || column.source.default_value.empty()) {
      GiveUp(
          destination, Unfollowable::Kind::kIncomplete,
          fmt::format("an insert was logged without column {}, whose value is no known constant", column.source.name));
    }
    Cursor stored(column.source.default_value);
    value = ReadValue(stored);
  }
}

void RowApplier::CompleteUpdate(Destination& destination) {
  const Layout& layout = *destination.route.layout;
  for (const LayoutColumn& column : layout.columns) {
    if (column.source.is_virtual && after_[column.source_place].kind == ValueKind::kNotLogged &&
        MayChange(*destination.route.definition, column.source_place, before_, after_)) {
      GiveUp(destination, Unfollowable::Kind::kIncomplete,
             fmt::format("an update was logged without the new value of the virtual column {}", column.source.name));
    }
  }
  documents_.clear();
  bool stays_partial = false;
  for (std::uint32_t place = 0; place < layout.columns.size(); ++place) {
    const Value& was = before_[layout.columns[place].source_place];
    Value& value = after_[layout.columns[place].source_place];
    if (value.kind == ValueKind::kNotLogged) value = was;
    stays_partial = stays_partial || value.kind == ValueKind::kNotLogged;
    if (value.kind != ValueKind::kJsonPatch) continue;
    const std::string cell = was.kind == ValueKind::kNotLogged ? CurrentCell(destination, place) : "";
    const std::string_view document = cell.empty() ? was.bytes : destination.writer->encoder().TextOf(place, cell);
    try {
      value = Value::Text(documents_.emplace_back(ApplyJsonPatch(document, value.bytes)));
    } catch (const Error&) {
      GiveUp(destination, Unfollowable::Kind::kIncomplete, "a partial JSON update does not fit the document");
    }
  }
  if (stays_partial) RequireRows(destination);
  if (converging_ && stays_partial && ChangesKey(layout, before_, after_)) {
    GiveUp(destination, Unfollowable::Kind::kInexactCopy, "a row changed its key and was logged in part");
  }
}

// What the row of `before_` holds in a column that the binlog leaves out.
std::string RowApplier::CurrentCell(Destination& destination, std::uint32_t place) {
  if (converging_) GiveUp(destination, Unfollowable::Kind::kInexactCopy, "a JSON document was logged as a patch");
  RequireRows(destination);
  std::string key;
  destination.writer->encoder().EncodeKey(before_, key);
  if (destination.linked) cascades_.Resolve();
  std::vector<std::string_view> cells;
  if (const std::optional<std::string_view> gathered = destination.net.Find(key)) {
    SplitCells(*gathered, cells);
    if (!cells.empty() && cells[place] != kNotLoggedCell) return std::string(cells[place]);
    SendNetEffects();
  }
  std::string cell;
  destination.writer->Lookup({.by = destination.route.layout->key, .values = {key}, .wanted = {place}},
                             [&](std::vector<std::string>& page) {
                               if (page.empty()) return false;
                               SplitCells(page[0], cells);
                               cell = cells[place];
                               return false;
                             });
  return cell;
}

void RowApplier::SendNetEffects() {
  if (destinations_.arena().bytes() == 0) return;
  target_.Send();
  for (auto& [name, destination] : destinations_.opened()) {
    TallyRows(name, destination, telemetry_.tally());
    if (!destination.altered.empty()) target_.RecordAltered(name, std::exchange(destination.altered, {}));
    if (!destination.net.empty()) destination.writer->Apply(destination.net.Take());
  }
  destinations_.arena().Clear();
}

void RowApplier::Flush() {
  cascades_.Resolve();
  SendNetEffects();
}

void RowApplier::EndTransaction() {
  ++transaction_number_;
  locks_taken_ = 0;
}

}  // namespace binlogsync::loader
