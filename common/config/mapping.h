#pragma once

#include <string>

#include "common/config/config.h"
#include "common/model/layout.h"

namespace binlogsync {

// The settings of one table; defaults if the config has none.
const TableConfig& SettingsOf(const Config& config, const TableName& name);

// The table as the config wants it in the target. A table without columns gives just the names.
// Throws kConfig if a key column is left out or two columns get one name.
Layout MapTable(const Config& config, const Table& table);

// Differs between two configs if they may select other tables or map one differently.
std::string MappingFingerprint(const Config& config);

}  // namespace binlogsync
