#include "loader/cascade_layout.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "common/config/mapping.h"
#include "common/model/error.h"

namespace binlogsync::loader {

std::vector<std::uint32_t> PlacesOf(const Layout& layout, const Table& definition,
                                    const std::vector<std::string>& columns) {
  std::vector<std::uint32_t> places;
  for (const std::string& column : columns) {
    const std::optional<std::size_t> source_place = definition.FindColumn(column);
    const std::optional<std::uint32_t> place = source_place ? layout.PlaceOf(*source_place) : std::nullopt;
    if (!place) {
      throw Error(ErrorCode::kConfig,
                  fmt::format("column {} of {} is needed to follow a foreign key that cascades", column,
                              definition.name.ToString()),
                  "remove it from exclude_columns");
    }
    places.push_back(*place);
  }
  return places;
}

Layout WithLookups(Layout layout, const Table& definition) {
  for (const ForeignKey& key : definition.foreign_keys) {
    if (key.acts()) layout.lookups.push_back(PlacesOf(layout, definition, key.columns));
  }
  return layout;
}

Layout AncestorLayout(const Config& config, const Table& definition, std::span<const Table* const> others) {
  std::set<std::optional<std::size_t>> needed;
  const auto need = [&](const std::vector<std::string>& columns) {
    for (const std::string& column : columns) needed.insert(definition.FindColumn(column));
  };
  for (const std::size_t place : definition.Key()) needed.insert(place);
  for (const ForeignKey& key : definition.foreign_keys) {
    if (key.acts()) need(key.columns);
    if (key.acts() && key.parent == definition.name) need(key.parent_columns);
  }
  for (const Table* other : others) {
    for (const ForeignKey& key : other->foreign_keys) {
      if (key.acts() && key.parent == definition.name) need(key.parent_columns);
    }
  }
  if (std::ranges::none_of(needed, [](const auto& place) { return place.has_value(); })) needed.insert(0);

  // Through the config, so that its cells compare with those of its children.
  Config keys_only = config;
  TableConfig settings = SettingsOf(config, definition.name);
  settings.indexes = false;
  settings.greenplum = keys_only.target.greenplum = {};
  settings.exclude_columns.clear();
  for (std::size_t place = 0; place < definition.columns.size(); ++place) {
    if (!needed.contains(place)) settings.exclude_columns.push_back(definition.columns[place].name);
  }
  keys_only.tables = {{definition.name.ToString(), settings}};
  return WithLookups(MapTable(keys_only, definition), definition);
}

}  // namespace binlogsync::loader
