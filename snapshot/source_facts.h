#pragma once

#include <map>
#include <set>
#include <string>

#include "common/model/collation_fold.h"
#include "common/model/value.h"
#include "common/mysql/connection.h"

// What the loader has to ask the source because the binlog does not tell.
namespace binlogsync::snapshot {

// By database.
std::map<std::string, std::string> ReadDatabaseCollations(mysql::Connection& source, bool ignore_name_case);

// In lower case. Empty if there is no such table.
std::string ReadEngine(mysql::Connection& source, const TableName& name);

// Learned from the weight that the source gives each character.
CollationFold ReadCollationFold(mysql::Connection& source, const std::string& charset, const std::string& collation);

// The source's CONVERT_TZ; nothing where it gives NULL.
std::optional<DateTime> ConvertZone(mysql::Connection& source, const DateTime& local, const std::string& from,
                                    const std::string& to);

// The tables that the source cannot vouch were left alone since about this Unix time.
std::set<TableName> TablesPerhapsWrittenSince(mysql::Connection& source, std::int64_t time, bool ignore_name_case);

}  // namespace binlogsync::snapshot
