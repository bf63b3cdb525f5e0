#pragma once

#include <string>
#include <string_view>

#include "common/model/table.h"
#include "common/model/value.h"

// How a column is selected so that nothing is lost, and how the text of the result becomes a Value.
namespace binlogsync::snapshot {

std::string SelectExpression(const Column& column, bool is_mariadb);

// The same for a session in any time zone.
std::string ZonelessSelectExpression(const Column& column, bool is_mariadb);

// `field` is not NULL, and was sent with no character set conversion. The value borrows from it. Throws
// kSchemaMismatch for text that the type cannot have printed.
Value ParseField(ColumnType type, std::string_view field);

// The table for a FROM clause that has a condition on its key. Stale statistics cannot then cause a full scan.
std::string TableByKey(const Table& table);

}  // namespace binlogsync::snapshot
