#include "tests/support/proxy.h"

#include <fmt/core.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <deque>
#include <list>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <thread>
#include <utility>
#include <vector>

namespace binlogsync::test {
namespace {

using Moment = std::chrono::steady_clock::time_point;

// Of each direction of a connection. With a delay, this much is carried in each.
constexpr std::size_t kMostHeldBytes = std::size_t{4} << 20;

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { close(number_); }

  [[nodiscard]] int get() const { return number_; }

  void Reset() {
    const linger at_once{1, 0};
    setsockopt(number_, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
    close(std::exchange(number_, -1));
  }

 private:
  int number_;
};

int NewTcpSocket() { return socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0); }

sockaddr_in LoopbackAt(std::uint16_t port) {
  return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

// One direction of a connection.
class Lane {
 public:
  Lane(const Descriptor& from, const Descriptor& to) : from_(from), to_(to) {}

  [[nodiscard]] bool is_over() const { return has_ended_ && held_.empty(); }

  // Returns what has come, which is empty if nothing has.
  std::string_view Receive(Moment due) {
    if (!TakesMore()) return {};
    static thread_local std::array<char, std::size_t{64} << 10> buffer;
    const ssize_t size = recv(from_.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
    has_ended_ = size == 0 || (size < 0 && errno != EAGAIN);
    if (size <= 0) return {};
    held_bytes_ += size;
    return held_.emplace_back(due, std::string(buffer.data(), size)).second;
  }

  void Deliver(Moment now) {
    while (!held_.empty() && held_.front().first <= now) {
      std::string& bytes = held_.front().second;
      const ssize_t size = send(to_.get(), bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
      if (size < 0 && errno == EAGAIN) return;
      const std::size_t gone = size < 0 ? bytes.size() : size;
      held_bytes_ -= gone;
      if (bytes.erase(0, gone).empty()) held_.pop_front();
    }
  }

  void AddWaits(Moment now, std::vector<pollfd>& sockets, Moment& until) const {
    if (TakesMore()) sockets.push_back({from_.get(), POLLIN, 0});
    if (held_.empty()) return;
    if (held_.front().first <= now) return sockets.push_back({to_.get(), POLLOUT, 0});
    until = std::min(until, held_.front().first);
  }

 private:
  [[nodiscard]] bool TakesMore() const { return !has_ended_ && held_bytes_ < kMostHeldBytes; }

  const Descriptor& from_;
  const Descriptor& to_;
  std::deque<std::pair<Moment, std::string>> held_;
  std::size_t held_bytes_ = 0;
  bool has_ended_ = false;
};

struct Trap {
  std::string text;
  Proxy::Fault fault;
  std::string after;
  unsigned spared = 0;
};

struct Link {
  explicit Link(int accepted) : client(accepted) {}

  void Suffer(Proxy::Fault fault) {
    is_broken = true;
    if (fault != Proxy::Fault::kSilence) client.Reset();
    if (fault == Proxy::Fault::kCut) server.Reset();
  }

  [[nodiscard]] bool is_over() const { return is_broken ? server.get() < 0 : up.is_over() || down.is_over(); }

  Descriptor client;
  Descriptor server{NewTcpSocket()};
  Lane up{client, server};
  Lane down{server, client};
  bool is_broken = false;
  bool awaits_answer = false;
  bool may_be_trapped = false;
  std::optional<Proxy::Fault> in_place_of_answer;
};

}  // namespace

class Proxy::Relay {
 public:
  Relay(std::uint16_t server_port, std::chrono::microseconds delay) : server_port_(server_port), delay_(delay) {
    sockaddr_in address = LoopbackAt(0);
    socklen_t size = sizeof address;
    auto* const generic = reinterpret_cast<sockaddr*>(&address);
    if (bind(listener_.get(), generic, size) != 0 || listen(listener_.get(), SOMAXCONN) != 0 ||
        getsockname(listener_.get(), generic, &size) != 0) {
      throw std::runtime_error("the proxy cannot listen");
    }
    port_ = ntohs(address.sin_port);
    thread_ = std::jthread([this](const std::stop_token& stop) {
      const std::stop_callback wake(stop, [this] { eventfd_write(wake_.get(), 1); });
      while (!stop.stop_requested()) Turn();
    });
  }

 private:
  friend class Proxy;

  // For a change that the relay's thread must see at once.
  std::unique_lock<std::mutex> Change() {
    std::unique_lock lock(mutex_);
    eventfd_write(wake_.get(), 1);
    return lock;
  }

  void Turn() {
    std::unique_lock lock(mutex_);
    Accept();
    const Moment now = std::chrono::steady_clock::now();
    Moment until = now + std::chrono::milliseconds(500);
    std::vector<pollfd> sockets{{wake_.get(), POLLIN, 0}, {listener_.get(), POLLIN, 0}};
    for (Link& link : links_) {
      if (!is_stalled_ && !link.is_broken) Carry(link, now);
      if (is_stalled_ || link.is_broken || link.is_over()) continue;
      link.up.AddWaits(now, sockets, until);
      link.down.AddWaits(now, sockets, until);
    }
    links_.remove_if([](const Link& link) { return link.is_over(); });
    lock.unlock();
    const timespec timeout{0, std::chrono::nanoseconds(until - now).count()};
    ppoll(sockets.data(), sockets.size(), &timeout, nullptr);
    eventfd_t wakes = 0;
    if (sockets[0].revents != 0) eventfd_read(wake_.get(), &wakes);
  }

  void Accept() {
    const int accepted = accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC);
    if (accepted < 0) return;
    Link& link = links_.emplace_back(accepted);
    const int on = 1;
    for (const int end : {accepted, link.server.get()}) setsockopt(end, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    const sockaddr_in server = LoopbackAt(server_port_);
    if (connect(link.server.get(), reinterpret_cast<const sockaddr*>(&server), sizeof server) != 0) {
      link.Suffer(Fault::kCut);
    }
  }

  void Carry(Link& link, Moment now) {
    if (!link.down.Receive(now + delay_).empty()) {
      if (link.in_place_of_answer) {
        has_lost_answer_ = true;
        return link.Suffer(*link.in_place_of_answer);
      }
      if (std::exchange(link.awaits_answer, false)) ++round_trips_;
    }
    const std::string_view request = link.up.Receive(now + delay_);
    link.awaits_answer = link.awaits_answer || !request.empty();
    if (trap_ && request.find(trap_->after) != std::string_view::npos) link.may_be_trapped = true;
    if (trap_ && link.may_be_trapped && request.find(trap_->text) != std::string_view::npos && trap_->spared-- == 0) {
      link.in_place_of_answer = std::exchange(trap_, std::nullopt)->fault;
    }
    link.up.Deliver(now);
    link.down.Deliver(now);
  }

  std::uint16_t server_port_;
  std::chrono::microseconds delay_;
  std::uint16_t port_ = 0;
  Descriptor listener_{socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)};
  Descriptor wake_{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
  std::mutex mutex_;
  std::list<Link> links_;
  bool is_stalled_ = false;
  std::optional<Trap> trap_;
  bool has_lost_answer_ = false;
  std::uint64_t round_trips_ = 0;
  std::jthread thread_;
};

Proxy::Proxy(std::uint16_t server_port, std::chrono::microseconds delay)
    : relay_(std::make_unique<Relay>(server_port, delay)) {}

Proxy::~Proxy() = default;

std::uint16_t Proxy::port() const { return relay_->port_; }

std::string Proxy::Through(std::string url) const {
  const std::string own = fmt::format(":{}/", relay_->server_port_);
  return url.replace(url.find(own), own.size(), fmt::format(":{}/", port()));
}

std::uint64_t Proxy::round_trips() const {
  const std::lock_guard lock(relay_->mutex_);
  return relay_->round_trips_;
}

void Proxy::Redirect(std::uint16_t server_port) {
  const std::lock_guard lock(relay_->mutex_);
  relay_->server_port_ = server_port;
}

void Proxy::Break(Fault fault) {
  const std::unique_lock lock = relay_->Change();
  for (Link& link : relay_->links_) {
    if (!link.is_broken) link.Suffer(fault);
  }
}

void Proxy::Stall() {
  const std::unique_lock lock = relay_->Change();
  relay_->is_stalled_ = true;
}

void Proxy::Resume() {
  const std::unique_lock lock = relay_->Change();
  relay_->is_stalled_ = false;
}

void Proxy::LoseAnswerTo(std::string text, Fault fault, std::string after, unsigned spared) {
  const std::lock_guard lock(relay_->mutex_);
  relay_->trap_ = {std::move(text), fault, std::move(after), spared};
  for (Link& link : relay_->links_) link.may_be_trapped = false;
  relay_->has_lost_answer_ = false;
}

bool Proxy::HasLostAnswer() const {
  const std::lock_guard lock(relay_->mutex_);
  return relay_->has_lost_answer_;
}

}  // namespace binlogsync::test
