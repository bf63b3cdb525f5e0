#pragma once

#include "common/model/position.h"
#include "common/mysql/connection.h"

// Questions about a source server as a whole.
namespace binlogsync::mysql {

// The end of the binlog. It includes all that is committed, and may include transactions that are not yet visible.
Position CurrentPosition(Connection& source);

// Throws kSourceUnsuitable, with the fix, unless the server writes a ROW binlog of everything that it changes.
void RequireRowBinlog(Connection& source);

// Whether lower_case_table_names is set.
bool IgnoresNameCase(Connection& source);

}  // namespace binlogsync::mysql
