#include "target/sql/same_server.h"

#include "common/model/random_name.h"
#include "common/mysql/connection.h"

namespace binlogsync::sql {

// A lock shows it whatever names and proxies lead to the server, and needs no privilege.
bool IsConnectedTo(Driver& driver, const mysql::Address& server) {
  mysql::Connection other(server);
  const std::string name = "binlogsync_" + RandomName();
  const bool is_same = driver.TryLock(name) && other.QueryValue("SELECT IS_FREE_LOCK('" + name + "')") == "0";
  driver.Unlock(name);
  return is_same;
}

}  // namespace binlogsync::sql
