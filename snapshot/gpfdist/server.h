#pragma once

#include <memory>

#include "common/config/config.h"
#include "snapshot/gpfdist/scans.h"

namespace binlogsync::gpfdist {

// Speaks protocol 1 of gpfdist on a thread of its own, where `open` is called too. Destruction fails all scans.
class Server {
 public:
  // Takes the allow-list and the timeout from `settings`. Throws kConfig if it cannot listen.
  Server(const Endpoint& listen, const Config::Serve& settings, Opener open);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

  // With the port that was picked.
  [[nodiscard]] const Endpoint& endpoint() const;

 private:
  class Listener;
  std::unique_ptr<Listener> listener_;
};

}  // namespace binlogsync::gpfdist
