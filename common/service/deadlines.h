#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

// How long this process waits for servers and for other processes.
namespace binlogsync::deadlines {

// As `timeouts` in the config has them. For connections made from now on.
void Set(std::chrono::milliseconds silence, std::chrono::milliseconds takeover);

std::chrono::milliseconds Silence();
std::chrono::milliseconds Takeover();
std::chrono::seconds Connecting();

// The time between signs of life on a connection that is idle.
std::chrono::milliseconds Pulse();

// Gives a deadline to a client library's blocking calls, by shutting their socket down. TCP's keepalive is no help
// where a proxy or a frozen server's kernel answers it, and a timeout for statements would end an index build that is
// going well. So after a Silence in which no byte has moved, the server is asked whether it is at work.
class SocketWatch {
 public:
  // Whether the server is working on what the session waits for. It runs on another thread, and may outlive the watch.
  using Probe = std::function<bool()>;

  // Marks a call into the library. Cheap enough for each row.
  class Wait {
   public:
    explicit Wait(SocketWatch& watch) : watch_(watch), outer_(watch.wait_.load(std::memory_order_relaxed)) {
      watch_.wait_.store(++watch_.waits_, std::memory_order_relaxed);
    }
    Wait(const Wait&) = delete;
    Wait& operator=(const Wait&) = delete;
    ~Wait() { watch_.wait_.store(outer_, std::memory_order_relaxed); }

   private:
    SocketWatch& watch_;
    std::uint64_t outer_;
  };

  // Keeps a duplicate of `socket`, since a library closes its own on a failure and the number may be reused.
  explicit SocketWatch(int socket);
  SocketWatch(const SocketWatch&) = delete;
  SocketWatch& operator=(const SocketWatch&) = delete;
  ~SocketWatch();

  [[nodiscard]] int socket() const { return socket_; }

  // With none, silence alone ends a wait.
  void SetProbe(Probe probe);

  // Ends any wait and spends the connection. From any thread.
  void ShutDown();
  [[nodiscard]] bool is_shut_down() const { return is_shut_down_; }

  // What to say in place of the library's message; empty unless a deadline has passed.
  [[nodiscard]] std::string Verdict() const;

 private:
  void Watch(const std::stop_token& stop);
  bool IsServerAtWork(const std::stop_token& stop);

  int socket_;
  std::chrono::milliseconds silence_ = Silence();
  std::uint64_t waits_ = 0;
  std::atomic<std::uint64_t> wait_ = 0;  // The number of the one under way, or zero.
  std::atomic<bool> is_shut_down_ = false;
  std::atomic<bool> has_expired_ = false;
  std::mutex probe_mutex_;
  Probe probe_;
  std::jthread thread_;
};

// Sessions that this process has given up. Their server may not have heard of it, and then keeps their locks.
template <class Session>
class LostSessions {
 public:
  void Add(const std::string& server, Session session) {
    const std::lock_guard lock(mutex_);
    lost_[server].push_back(std::move(session));
  }

  // Hands each of that server's to `end`, and forgets it unless that throws.
  void EndEach(const std::string& server, const std::function<void(const Session&)>& end) {
    std::unique_lock lock(mutex_);
    std::vector<Session> left = std::move(lost_[server]);
    lost_.erase(server);
    lock.unlock();
    try {
      for (; !left.empty(); left.pop_back()) end(left.back());
    } catch (...) {
      for (Session& session : left) Add(server, std::move(session));
      throw;
    }
  }

 private:
  std::mutex mutex_;
  std::map<std::string, std::vector<Session>> lost_;
};

}  // namespace binlogsync::deadlines
