#pragma once

#include <string>
#include <thread>

#include "common/service/vitals.h"

namespace binlogsync {

// Talks to systemd while it lives; without NOTIFY_SOCKET it does nothing. It says READY at once, since a daemon that
// waits for a server has started. It then keeps the status line fresh, and feeds the watchdog unless a work loop has
// been hung for half the watchdog's period.
class ServiceNotifier {
 public:
  ServiceNotifier();
  ServiceNotifier(const ServiceNotifier&) = delete;
  ServiceNotifier& operator=(const ServiceNotifier&) = delete;
  ~ServiceNotifier();

 private:
  std::jthread thread_;
};

// The stage's part of the status line while it has no error.
void SetServiceStatus(vitals::Stage stage, std::string line);

}  // namespace binlogsync
