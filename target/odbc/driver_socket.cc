#include "target/odbc/driver_socket.h"

#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <filesystem>
#include <map>
#include <random>

#include "common/service/keep_alive.h"

namespace binlogsync::odbc {
namespace {

std::optional<std::uint64_t> BytesSent(int socket) {
  tcp_info info{};
  socklen_t size = sizeof info;
  if (getsockopt(socket, IPPROTO_TCP, TCP_INFO, &info, &size) != 0) return std::nullopt;
  return info.tcpi_bytes_acked;
}

}  // namespace

std::optional<int> FindDriverSocket(const std::function<void(std::size_t)>& send) {
  constexpr std::uint64_t kMostOverhead = 600;
  constexpr int kLeastRounds = 3;
  constexpr int kMostRounds = 12;
  std::map<int, std::uint64_t> candidates;
  std::error_code unreadable;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", unreadable)) {
    const int descriptor = std::stoi(entry.path().filename());
    if (const auto sent = BytesSent(descriptor)) candidates[descriptor] = *sent;
  }
  // Other threads may be looking for their own sockets, so the sizes are random.
  std::random_device random;
  for (int round = 1; round <= kMostRounds && !candidates.empty(); ++round) {
    const std::uint64_t bytes = 500 + random() % 3000;
    send(bytes);
    std::map<int, std::uint64_t> matching;
    for (const auto& [descriptor, before] : candidates) {
      const std::uint64_t now = BytesSent(descriptor).value_or(0);
      if (now >= before + bytes && now <= before + bytes + kMostOverhead) matching[descriptor] = now;
    }
    candidates = std::move(matching);
    if (round >= kLeastRounds && candidates.size() == 1) {
      KeepAlive(candidates.begin()->first);
      return candidates.begin()->first;
    }
  }
  return std::nullopt;
}

}  // namespace binlogsync::odbc
