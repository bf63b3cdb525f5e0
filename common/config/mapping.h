#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/config/config.h"
#include "common/model/layout.h"

namespace binlogsync {

// In staging and in the target. No source table may be mapped into it.
inline constexpr std::string_view kBookkeepingSchema = "binlogsync";

// The settings of one table; defaults if the config has none.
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
