#pragma once

#include "common/config/config.h"
#include "common/config/setting.h"

// Readers of the settings that shape target tables.
namespace binlogsync {

std::string ReadCharset(const Setting& value);
std::string ReadTargetSchema(const Setting& value);
ExistingTables ReadExisting(const Setting& value);
std::map<std::string, std::string> ReadTypes(const Setting& section);
std::map<std::string, DatabaseConfig> ReadDatabases(const Setting& section);

// An entry for "database.table" inherits what it does not set from the entry for "table".
std::map<std::string, TableConfig> ReadTables(const Setting& section);

}  // namespace binlogsync
