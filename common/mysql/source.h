#pragma once

#include "common/model/position.h"
#include "common/model/selection.h"
#include "common/mysql/connection.h"

// Questions about a source server as a whole.
namespace binlogsync::mysql {

// The end of the binlog. It includes all that is committed, and may include transactions that are not yet visible.
// MySQL's GTIDs are its gtid_executed: all of them are visible, and each joins just before its COMMIT returns.
Position CurrentPosition(Connection& source);

// MariaDB only. Starts a REPEATABLE READ transaction and returns the exact position of what it sees.
Position OpenSnapshot(Connection& source);

// Throws kSourceUnsuitable, with the fix, unless the server writes a ROW binlog of everything that it changes.
void RequireRowBinlog(Connection& source);

// Throws kSourceUnsuitable, with the fix, if the server's binlog filters leave out a selected database.
void RequireLoggedDatabases(Connection& source, const Selection& selection);

// As Position::server.
std::string ServerIdentity(Connection& source);

// A further connection to the very server of `source`. Throws kSourceUnavailable if its address has led elsewhere.
Connection ConnectAgain(Connection& source);

bool IsReadOnly(Connection& source);

// Whether it is a replica that is at work, or that its source has turned away. False if the account may not know.
bool IsReplicating(Connection& source);

struct ReplicaHealth {
  bool is_broken = false;  // It does not receive, or does not apply.
  bool has_filters = false;
};

// Of a server that is taken for a replica, as far as the account can see.
ReplicaHealth HealthOfReplica(Connection& source);

// Whether lower_case_table_names is set.
bool IgnoresNameCase(Connection& source);

}  // namespace binlogsync::mysql
