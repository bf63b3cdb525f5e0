#pragma once

#include <functional>

#include "common/model/position.h"
#include "common/mysql/connection.h"

// Chooses among the hosts of an address. A writable host is better than a read-only one, and one that replicates from
// nobody is better than one that does. Then comes the one whose GTIDs are ahead, and then the list's order.
namespace binlogsync::mysql {

// Throws an Error to have the host passed over.
using HostTest = std::function<void(Connection&)>;

// A writable host that replicates from nobody is refused, and no other can stand in for it.
class RefusedPrimary : public Error {
 public:
  explicit RefusedPrimary(const Error& error) : Error(error) {}
};

// The best host that answers and passes. If none does, the error gives the cause for each. A primary that fails with
// OtherHistory takes writes that the others will never have, so only another primary can stand in for it.
Connection ConnectToBest(const Address& address, const HostTest& test, std::chrono::seconds read_timeout = {});

// The same for reading the binlog after `read`. For a primary that cannot send it, as after a purge, another host
// stands in only while it has more to send.
Connection ConnectToFollow(const Address& address, const Position& read, const HostTest& test);

// The best host that has the history up to `read`. Throws kSourceUnsuitable if those that answer lack it.
Connection ConnectToContinuing(const Address& address, const Position& read, std::chrono::seconds read_timeout = {});

// The same where a list offers the choice, and otherwise the best host as it is.
Connection ConnectPreferring(const Address& address, const Position& read, std::chrono::seconds read_timeout = {});

}  // namespace binlogsync::mysql
