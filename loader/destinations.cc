#include "loader/destinations.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "common/model/cells.h"
#include "common/schema/catalog.h"
#include "loader/cascade_layout.h"

namespace binlogsync::loader {
namespace {

constexpr std::size_t kBytesPerOpenTable = 4096;
constexpr std::size_t kBytesPerOpenColumn = 1024;
constexpr std::size_t kMostOpenBytes = std::size_t{32} << 20;

void Want(batch::LinkedTable& table, std::uint32_t place) {
  const auto at = std::ranges::lower_bound(table.wanted, place);
  if (at == table.wanted.end() || *at != place) table.wanted.insert(at, place);
}

batch::LinkedTable& Linked(Destination& destination) {
  if (destination.linked) return *destination.linked;
  const Layout& layout = *destination.route.layout;
  batch::LinkedTable& table = destination.linked.emplace();
  table.key = layout.key;
  for (std::uint32_t place = 0; place < layout.columns.size(); ++place) {
    if (layout.key.empty() || std::ranges::count(layout.key, place) != 0) Want(table, place);
  }
  table.emit = [&destination](std::string_view key, std::string_view row) { destination.Add(key, row); };
  table.lookup = [&destination, &table](const batch::Link* by, const auto& values, const auto& visit) {
    RowLookup lookup{.by = table.key, .by_collation = by != nullptr, .values = values, .wanted = table.wanted};
    if (by != nullptr) {
      lookup.by.clear();
      for (const batch::Link::Pair& pair : by->columns) lookup.by.push_back(pair.child);
    }
    destination.writer->Lookup(lookup, visit);
  };
  return table;
}

// With foreign key checks off, a parent can lose the columns that its children name, or its index on them. InnoDB
// then runs no actions.
bool Fits(const ForeignKey& key, const Table& parent) {
  return std::ranges::any_of(parent.indexes, [&](const Index& index) {
    std::vector<std::optional<std::size_t>> places;
    for (const IndexPart& part : index.parts) {
      places.push_back(part.prefix == 0 ? parent.FindColumn(part.column) : std::nullopt);
    }
    // Every index ends with the rest of the primary key.
    for (const std::size_t place : parent.Key()) {
      if (std::ranges::count(places, std::optional(place)) == 0) places.emplace_back(place);
    }
    places.resize(key.parent_columns.size());
    return index.kind <= IndexKind::kPlain &&
           std::ranges::equal(places, key.parent_columns, [&](const auto& place, const std::string& name) {
             return place && place == parent.FindColumn(name);
           });
  });
}

bool FeedsGeneratedColumn(const ForeignKey& key, const Table& child) {
  return std::ranges::any_of(child.columns, [&](const Column& column) {
    return std::ranges::any_of(key.columns,
                               [&](const std::string& name) { return schema::IsComputedFrom(column, name); });
  });
}

// InnoDB compares and copies stored bytes: an ENUM's number, and a CHAR with its padding. Whether that is the same as
// going by the values, for a parent value that goes away or is handed down.
bool ActsByValue(const Column& parent, const Column& child, const batch::Link::Pair& pair, std::string_view was,
                 std::string_view now) {
  if (parent.labels != child.labels) return false;
  if (parent.type != ColumnType::kChar && child.type != ColumnType::kChar)
    return parent.type != ColumnType::kBinary || parent.length == child.length;
  if (parent.type == child.type && parent.length == child.length) return true;
  const bool pads = pair.fold != nullptr && pair.fold->ignores_trailing_spaces;
  const auto fills = [&](std::string_view cell) {
    const auto is_full = [&](const Column& column) {
      return column.type != ColumnType::kChar || CellBytes(cell).size() == column.length;
    };
    return is_full(parent) && is_full(child) && !cell.ends_with(' ');
  };
  const bool keeps_text = now.empty() || now == kNotLoggedCell || now == kNullCell || fills(now) ||
                          (pads && child.type == ColumnType::kChar && !now.ends_with(' '));
  return (pads || fills(was)) && keeps_text;
}

}  // namespace

void Destination::Add(std::string_view key, std::string_view row) {
  if (is_abandoned) return;
  try {
    net.Add(key, row);
  } catch (const Error& error) {
    const std::string table = route.layout->source.ToString();
    const auto culprit = std::ranges::find(altered.rbegin(), altered.rend(), true, &AlteredValue::in_key);
    if (culprit == altered.rend())
      throw Error(error.code(), error.Within(table).what(), "run binlogsync resync " + table);
    throw Error(
        error.code(),
        fmt::format("{}: key {} holds a value that the target cannot, and its substitute is another row's key", table,
                    culprit->key),
        fmt::format("set tables.{}.columns.{}.type to text (for dates) or bytea (for text)", table, culprit->column));
  }
}

void Destination::Note(std::string_view before, std::string_view after, batch::Arena& arena) const {
  if (careful->is_idle()) return;
  const SetAsideRows& rows = careful->set_aside();
  careful->Note(after.empty() && !linked ? std::string(before) : rows.IdentityOf(after.empty() ? before : after));
  arena.Charge(CarefulWriter::kNoteBytes);
}

void Destinations::MoveTo(const Destination& changed, const TransactionId& transaction, std::string_view binlog) {
  const std::string position =
      fmt::format("{}.{:06}:{}", binlog.substr(0, binlog.rfind('.')), transaction.file_number, transaction.offset);
  for (const Destination* each : careful_) {
    if (each == &changed || (changed.linked && each->linked)) each->careful->MoveTo(position);
  }
}

Destinations::Destinations(Tables& tables, Routes routes) : tables_(tables), routes_(std::move(routes)) {
  for (const auto& [name, route] : routes_) {
    for (const ForeignKey& key : route.definition->foreign_keys) {
      const auto parent = routes_.find(key.parent);
      if (!key.acts() || parent == routes_.end() || !Fits(key, *parent->second.definition)) continue;
      edges_[name].emplace_back(name, &key);
      if (key.parent != name) edges_[key.parent].emplace_back(name, &key);
    }
  }
}

Destination* Destinations::Open(const TableName& name) {
  if (const auto found = opened_.find(name); found != opened_.end()) return &found->second;
  if (!routes_.contains(name)) return nullptr;
  std::vector<Destination*> group{&OpenAlone(name)};
  for (std::size_t next = 0; next < group.size(); ++next) {
    for (const auto& [child, key] : edges_[group[next]->route.definition->name]) {
      for (const TableName& member : {child, key->parent}) {
        if (!opened_.contains(member)) group.push_back(&OpenAlone(member));
      }
      if (child == group[next]->route.definition->name) Connect(opened_.at(key->parent), opened_.at(child), *key);
    }
  }
  for (Destination* member : group) {
    if (!member->linked) continue;
    member->linked->on_unsure = [this, member, group] {
      outdated_.emplace(member->route.definition->name,
                        "two foreign key actions met in a row, in an order that is not logged");
      for (Destination* each : group) each->is_abandoned = true;
    };
  }
  return group.front();
}

bool Destinations::is_crowded() const { return opened_bytes_ > kMostOpenBytes; }

Destination& Destinations::OpenAlone(const TableName& name) {
  const Route& route = routes_.at(name);
  opened_bytes_ += kBytesPerOpenTable + kBytesPerOpenColumn * route.layout->columns.size();
  Target& target = tables_.target();
  if (!with_rejected_rows_) with_rejected_rows_ = target.rejects().Tables();
  if (!tables_.reject_policy().is_careful && !with_rejected_rows_->contains(name)) {
    return opened_.try_emplace(name, route, target.Open(*route.layout), arena_).first->second;
  }
  auto writer = std::make_unique<CarefulWriter>(target, *route.layout, tables_.reject_policy(),
                                                std::bind_front(&Tables::Fold, &tables_));
  CarefulWriter* const careful = writer.get();
  Destination& opened = opened_.try_emplace(name, route, std::move(writer), arena_).first->second;
  opened.careful = careful;
  careful_.push_back(&opened);
  return opened;
}

void Destinations::Connect(Destination& parent, Destination& child, const ForeignKey& key) {
  const std::vector<std::uint32_t> from = PlacesOf(*parent.route.layout, *parent.route.definition, key.parent_columns);
  const std::vector<std::uint32_t> to = PlacesOf(*child.route.layout, *child.route.definition, key.columns);
  batch::Link& link = links_.emplace_back(batch::Link{&Linked(child), {}, key.on_delete, key.on_update});
  for (std::size_t part = 0; part < to.size(); ++part) {
    const std::string format = child.writer->CellFormat(to[part]);
    const Column& column = child.route.layout->columns[to[part]].source;
    if (format != parent.writer->CellFormat(from[part])) {
      throw Error(ErrorCode::kTargetConflict,
                  fmt::format("column {} of {} and column {} of {} have different types in the target, so the cascades "
                              "between them cannot be followed",
                              column.name, child.route.definition->name.ToString(), key.parent_columns[part],
                              key.parent.ToString()),
                  "give both the same type");
    }
    link.columns.push_back({from[part], to[part], format == "text" ? &tables_.Fold(column.collation) : nullptr});
    Want(Linked(parent), from[part]);
    Want(Linked(child), to[part]);
  }
  const auto outdate = [this, &child] {
    outdated_.emplace(child.route.definition->name, "a foreign key action had effects that cannot be worked out");
  };
  if (FeedsGeneratedColumn(key, *child.route.definition)) link.on_child_updated = outdate;
  link.on_action = [&link, &parent, &child, outdate](const batch::Cells& before, const batch::Cells& after) {
    for (const batch::Link::Pair& pair : link.columns) {
      if (!ActsByValue(parent.route.layout->columns[pair.parent].source, child.route.layout->columns[pair.child].source,
                       pair, before[pair.parent], after.empty() ? "" : after[pair.parent])) {
        outdate();
      }
    }
  };
  Linked(parent).children.push_back(&link);
  Linked(child).parents.push_back(&link);
}

}  // namespace binlogsync::loader
