#pragma once

#include <span>
#include <string>
#include <vector>

#include "common/config/config.h"
#include "common/model/layout.h"

// What a layout needs so that foreign key actions can be performed on it.
namespace binlogsync::loader {

// The places in the layout of a foreign key's columns. Throws kConfig if one is left out.
std::vector<std::uint32_t> PlacesOf(const Layout& layout, const Table& definition,
                                    const std::vector<std::string>& columns);

// Adds a lookup for each foreign key that acts.
Layout WithLookups(Layout layout, const Table& definition);

// For a table that is not selected: its key, its own foreign keys that act, and what those of `others` refer to.
Layout AncestorLayout(const Config& config, const Table& definition, std::span<const Table* const> others);

}  // namespace binlogsync::loader
