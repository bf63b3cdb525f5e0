#include "common/service/deadlines.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "common/service/abandonable.h"
#include "common/service/retry.h"

namespace binlogsync::deadlines {
namespace {

using namespace std::chrono_literals;

// Looks are counted rather than time, so that a process that was itself frozen does not blame the server.
constexpr int kLooksInSilence = 10;

std::atomic<std::chrono::milliseconds> silence_limit{30s};
std::atomic<std::chrono::milliseconds> takeover_limit{3s};

// Zero for a Unix socket.
std::uint64_t BytesMoved(int socket) {
  tcp_info info{};
  socklen_t size = sizeof info;
  getsockopt(socket, IPPROTO_TCP, TCP_INFO, &info, &size);
  return info.tcpi_bytes_acked + info.tcpi_bytes_received;
}

}  // namespace

void Set(std::chrono::milliseconds silence, std::chrono::milliseconds takeover) {
  silence_limit = silence;
  takeover_limit = takeover;
}

std::chrono::milliseconds Silence() { return silence_limit; }

std::chrono::milliseconds Takeover() { return takeover_limit; }

// libpq takes no less than two seconds.
std::chrono::seconds Connecting() { return std::clamp(std::chrono::ceil<std::chrono::seconds>(Silence()), 2s, 10s); }

std::chrono::milliseconds Pulse() { return std::min<std::chrono::milliseconds>(Silence() / 4, 2s); }

SocketWatch::SocketWatch(int socket)
    : socket_(fcntl(socket, F_DUPFD_CLOEXEC, 0)), thread_([this](const std::stop_token& stop) { Watch(stop); }) {}

SocketWatch::~SocketWatch() {
  thread_ = {};
  close(socket_);
}

void SocketWatch::SetProbe(Probe probe) {
  const std::lock_guard lock(probe_mutex_);
  probe_ = std::move(probe);
}

void SocketWatch::ShutDown() {
  is_shut_down_ = true;
  shutdown(socket_, SHUT_RDWR);
}

std::string SocketWatch::Verdict() const {
  if (!has_expired_) return "";
  return fmt::format("no answer for {:g} s, and no sign that the server is working on one",
                     std::chrono::duration<double>(silence_).count());
}

void SocketWatch::Watch(const std::stop_token& stop) {
  std::pair<std::uint64_t, std::uint64_t> seen;
  for (int silent_looks = 0; SleepFor(silence_ / kLooksInSilence, stop);) {
    const std::pair<std::uint64_t, std::uint64_t> now{wait_.load(std::memory_order_relaxed), BytesMoved(socket_)};
    silent_looks = std::exchange(seen, now) == now && now.first != 0 ? silent_looks + 1 : 0;
    // One look before the end, since the answer may be on its way when the server says that it is done.
    if (silent_looks == kLooksInSilence - 1 && IsServerAtWork(stop)) silent_looks = 0;
    if (silent_looks < kLooksInSilence) continue;
    has_expired_ = true;
    return ShutDown();
  }
}

bool SocketWatch::IsServerAtWork(const std::stop_token& stop) try {
  std::unique_lock lock(probe_mutex_);
  const Probe probe = probe_;
  lock.unlock();
  return probe && RunAbandonable(stop, probe);
} catch (const Error&) {
  return false;
}

}  // namespace binlogsync::deadlines
