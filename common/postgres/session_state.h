#pragma once

#include <map>
#include <optional>
#include <string>
#include <thread>

#include "common/postgres/connection.h"
#include "common/service/deadlines.h"

// What the files of Connection share.
namespace binlogsync::postgres {

// One host of those that a connection string names. Empty members leave the choice to the string.
struct ServerPlace {
  std::string connection;
  std::string host;
  std::string address;
  std::string port;

  // A failure is left in the handle.
  [[nodiscard]] pg_conn* Connect() const;
  // Whether the server answers at all, be it with a refusal.
  [[nodiscard]] bool Responds() const;
};

struct Connection::State {
  State(ServerPlace server, pg_conn* connected);
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State();

  ServerPlace place;
  pg_conn* handle;
  std::optional<deadlines::SocketWatch> watch;  // Once it is connected.
  // The name of a lock that only this session holds. A process number may be another's by the time it is looked for.
  std::string tag;
  std::map<std::string, std::jthread> held_locks;  // Each with the thread that shows this process to be alive.
  std::chrono::steady_clock::time_point next_look_at_holder;
};

}  // namespace binlogsync::postgres
