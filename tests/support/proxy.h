#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>

namespace binlogsync::test {

// A TCP proxy on loopback, in front of a server there, that breaks connections as networks do. Any thread may call it.
class Proxy {
 public:
  enum class Fault {
    kCut,        // Both ends get a reset.
    kCutClient,  // The client gets a reset, and the server hears nothing more: its session stays, with its locks.
    kSilence,    // Neither end hears anything more, not even of the other's close. TCP keepalives are still answered.
  };

  // Each byte is held up for `delay` in each direction.
  explicit Proxy(std::uint16_t server_port, std::chrono::microseconds delay = {});
  Proxy(const Proxy&) = delete;
  Proxy& operator=(const Proxy&) = delete;
  ~Proxy();

  [[nodiscard]] std::uint16_t port() const;

  // A URL of the server, with this proxy's port in place of its own.
  [[nodiscard]] std::string Through(std::string url) const;

  // How often, over all connections so far, a server has answered after its client had spoken.
  [[nodiscard]] std::uint64_t round_trips() const;

  // Later connections go to this port, as when an address moves to another server.
  void Redirect(std::uint16_t server_port);

  // Hits the connections of this moment. Later ones work.
  void Break(Fault fault);

  // Holds up all bytes, those of new connections too, until Resume.
  void Stall();
  void Resume();

  // The next client to send `text` gets it through, and the fault then comes in place of the server's answer. It needs
  // a link without TLS. With `after`, only a client counts that has sent that since this call. The first
  // `spared` such requests get their answers.
  void LoseAnswerTo(std::string text, Fault fault, std::string after = "", unsigned spared = 0);
  [[nodiscard]] bool HasLostAnswer() const;

 private:
  class Relay;
  std::unique_ptr<Relay> relay_;
};

}  // namespace binlogsync::test
