#pragma once

#include <functional>
#include <map>
#include <string>
#include <thread>

#include "common/config/network.h"
#include "common/service/vitals.h"

namespace binlogsync::monitor {

struct Reply {
  std::string body;
  const char* type = "text/plain; charset=utf-8";
  unsigned status = 200;
};

// By path. They run on the server's one thread.
using Pages = std::map<std::string, std::function<Reply()>, std::less<>>;

// Answers GET and HEAD until it is destroyed. If it cannot listen, it warns once and keeps trying. A standby gives the
// port up to a process that is at work and wants it.
class HttpServer {
 public:
  HttpServer(vitals::Stage stage, Endpoint listen, Pages pages);

 private:
  std::jthread thread_;
};

}  // namespace binlogsync::monitor
