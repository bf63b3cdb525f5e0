#pragma once

#include <string>

#include "tests/support/servers.h"

// Judges a pipeline by the documented defaults, sharing no decoding, mapping or naming with the product: the source
// prints each value, and PostgreSQL parses and compares it.
namespace binlogsync::test {

// The first difference in tables, columns, types or rows between `database` and the schema of that name in
// `target_database`. Empty if they are equal.
std::string Difference(const MySqlServer& source, const std::string& database, const TargetServer& target,
                       const std::string& target_database);

// What a source needs for the two functions below.
Options QueryLogOptions();

void ForgetQueries(MySqlServer& source);

// A statement with which `cdc` has read rows of `database` since ForgetQueries. Empty if there is none.
std::string FindTableRead(const MySqlServer& source, const std::string& database);

}  // namespace binlogsync::test
