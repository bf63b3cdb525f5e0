#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/config/config.h"
#include "common/model/layout.h"

namespace binlogsync {

// In staging and in the target. No source table may be mapped into it.
inline constexpr std::string_view kBookkeepingSchema = "binlogsync";

// The table that gh-ost or pt-online-schema-change is changing, if this is the name of one of their copies of it.
std::optional<TableName> ShadowedTable(const TableName& name);

// The settings of one table; defaults if the config has none. Such a copy has those of its table, so that a column
// that is left out does not reach the target through it.
const TableConfig& SettingsOf(const Config& config, const TableName& name);

// The table as the config wants it in the target. A table without columns gives just the names.
// Throws kConfig if a key column is left out or two columns get one name.
Layout MapTable(const Config& config, const Table& table);

// Differs between two configs if they may select other tables or map one differently.
std::string MappingFingerprint(const Config& config);

// A line for the log about each column setting that has no effect on `table`, such as a misspelt name. They are no
// errors, because a schema change may add the column later or may have dropped it.
std::vector<std::string> IdleSettings(const Config& config, const Table& table);

}  // namespace binlogsync
