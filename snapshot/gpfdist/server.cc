#include "snapshot/gpfdist/server.h"

#include <algorithm>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <thread>

#include "common/model/bytes.h"
#include "common/model/error.h"
#include "common/service/log.h"

namespace binlogsync::gpfdist {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using Tcp = asio::ip::tcp;
using SystemError = boost::system::error_code;

constexpr std::size_t kMostConnections = 768;
constexpr std::chrono::seconds kTimeToAsk{10};

// What the connections of one server share.
struct Site {
  Config::Serve settings;
  Scans scans;
  std::size_t connections = 0;

  [[nodiscard]] bool Allows(const asio::ip::address& peer) const {
    const asio::ip::address_v6 wide =
        peer.is_v4() ? asio::ip::make_address_v6(asio::ip::v4_mapped, peer.to_v4()) : peer.to_v6();
    if (!settings.allow.empty()) {
      return std::ranges::any_of(settings.allow, [&](const Network& each) { return each.Contains(wide.to_bytes()); });
    }
    return wide.is_v4_mapped() ? asio::ip::make_address_v4(asio::ip::v4_mapped, wide).is_loopback()
                               : wide.is_loopback();
  }
};

// One segment's request and its answer. Pending operations keep it alive.
class Exchange : public std::enable_shared_from_this<Exchange> {
 public:
  Exchange(asio::io_context& io, Tcp::socket socket, asio::ip::address peer, Site& site)
      : io_(io), socket_(std::move(socket)), peer_(std::move(peer)), site_(site), deadline_(io) {
    ++site_.connections;
  }
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;
  ~Exchange() { --site_.connections; }

  void Start() {
    if (!site_.Allows(peer_)) return Refuse({403, peer_.to_string() + " is not in serve.allow"});
    SetDeadline(std::min(kTimeToAsk, timeout()));
    http::async_read_header(socket_, received_, parser_, [self = shared_from_this()](SystemError error, std::size_t) {
      const bool is_malformed = error && error != http::error::end_of_stream && self->socket_.is_open();
      if (is_malformed) return self->Refuse({400, "the request is malformed"});
      error ? self->Close() : self->Answer();
    });
  }

 private:
  [[nodiscard]] std::chrono::seconds timeout() const { return std::chrono::seconds(site_.settings.timeout_seconds); }

  void Answer() {
    const auto& message = parser_.get();
    try {
      if (message.method() != http::verb::get) throw Refusal{405, "only readable external tables are served"};
      request_ = ParseRequest(std::string(message.target()),
                              [&message](const char* name) { return std::string(message[name]); });
      feed_ = site_.scans.Join(request_);
    } catch (const Refusal& refusal) {
      return Refuse(refusal);
    }
    Pump();
  }

  void Pump() {
    if (!socket_.is_open()) return;
    deadline_.expires_at(asio::steady_timer::time_point::max());  // Whoever fills the feed has a deadline of its own.
    std::optional<Feed::Taken> taken = feed_->Take(known_, [self = shared_from_this()]() mutable {
      asio::io_context& io = self->io_;
      asio::post(io, [self = std::move(self)] { self->Pump(); });
    });
    if (!taken) return;
    const bool is_first = std::exchange(known_, taken->state) == Feed::State::kStarting;
    const bool has_failed = taken->state == Feed::State::kFailed;
    if (is_first && has_failed) return SendStatus(taken->failure);
    // Greenplum looks for this header in exactly these letters.
    head_ = is_first ? "HTTP/1.0 200 ok\r\nContent-Type: text/plain\r\nX-GP-PROTO: 1\r\nConnection: close\r\n\r\n" : "";
    body_ = has_failed ? OneLine(taken->failure.message) : std::move(taken->block);
    // A D frame with no bytes is the only successful end.
    const bool is_last = taken->state != Feed::State::kOpen;
    if (is_last || !body_.empty()) {
      head_ += has_failed ? 'E' : 'D';
      AppendBigEndian(head_, body_.size(), 4);
    }
    Send(is_last);
  }

  void Refuse(const Refusal& refusal) {
    log::Warning("serve: refused {} with {}: {}", peer_.to_string(), refusal.status, OneLine(refusal.message));
    SendStatus(refusal);
  }

  // The status line is all that reaches the user.
  void SendStatus(const Refusal& refusal) {
    head_ = fmt::format("HTTP/1.0 {} {}\r\nContent-Length: 0\r\nConnection: close\r\n\r\n", refusal.status,
                        OneLine(refusal.message));
    Send(/*is_last=*/true);
  }

  void Send(bool is_last) {
    SetDeadline(timeout());
    asio::async_write(socket_, std::array{asio::buffer(head_), asio::buffer(body_)},
                      [self = shared_from_this(), is_last](SystemError error, std::size_t) {
                        if (error) return self->Close();
                        is_last ? self->End() : self->Pump();
                      });
  }

  // Closing with unread input would reset the connection, and with it what was sent.
  void End() {
    Leave();
    SystemError ignored;
    socket_.shutdown(Tcp::socket::shutdown_send, ignored);
    SetDeadline(std::min(kTimeToAsk, timeout()));
    Drain();
  }

  void Drain() {
    head_.resize(1024);
    socket_.async_read_some(asio::buffer(head_), [self = shared_from_this()](SystemError error, std::size_t) {
      error ? self->Close() : self->Drain();
    });
  }

  void SetDeadline(std::chrono::seconds time) {
    deadline_.expires_after(time);
    deadline_.async_wait([self = shared_from_this()](SystemError error) {
      if (error || self->deadline_.expiry() > std::chrono::steady_clock::now()) return;
      if (self->feed_) self->feed_->Fail({504, "a segment took no rows for serve.timeout_seconds"});
      self->Close();
    });
  }

  void Leave() {
    if (std::exchange(feed_, nullptr)) site_.scans.Leave(request_);
  }

  void Close() {
    Leave();
    SystemError ignored;
    socket_.close(ignored);
    deadline_.cancel();
  }

  asio::io_context& io_;
  Tcp::socket socket_;
  asio::ip::address peer_;
  Site& site_;
  asio::steady_timer deadline_;
  boost::beast::flat_buffer received_;
  http::request_parser<http::empty_body> parser_;
  Request request_;
  std::shared_ptr<Feed> feed_;
  Feed::State known_ = Feed::State::kStarting;
  std::string head_;
  std::string body_;
};

}  // namespace

class Server::Listener {
 public:
  Listener(const Endpoint& listen, const Config::Serve& settings, Opener open)
      : site_{settings, Scans(std::move(open))}, endpoint_(listen) {
    try {
      acceptor_ = Tcp::acceptor(io_, *Tcp::resolver(io_).resolve(listen.host, std::to_string(listen.port)).begin());
    } catch (const boost::system::system_error& error) {
      throw Error(ErrorCode::kConfig, fmt::format("cannot listen on {}: {}", listen.ToString(), error.code().message()),
                  "choose an address of this machine and a free port");
    }
    endpoint_.port = acceptor_.local_endpoint().port();
    Tick();
    thread_ = std::thread([this] { io_.run(); });
  }
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;

  ~Listener() {
    io_.stop();
    thread_.join();
    site_.scans.FailAll({503, "the server is stopping"});
  }

  [[nodiscard]] const Endpoint& endpoint() const { return endpoint_; }

 private:
  // With too many connections, or no file descriptor left, new ones wait in the backlog until the next tick.
  void Accept() {
    is_accepting_ = site_.connections < kMostConnections;
    if (!is_accepting_) return;
    acceptor_.async_accept(peer_, [this](SystemError error, Tcp::socket socket) {
      is_accepting_ = false;
      if (error) return;
      socket.set_option(Tcp::no_delay(true), error);
      std::make_shared<Exchange>(io_, std::move(socket), peer_.address(), site_)->Start();
      Accept();
    });
  }

  void Tick() {
    site_.scans.Sweep();
    if (!is_accepting_) Accept();
    ticker_.expires_after(std::chrono::seconds(1));
    ticker_.async_wait([this](SystemError) { Tick(); });
  }

  Site site_;  // Before the context, whose pending operations hold the connections.
  asio::io_context io_;
  Tcp::acceptor acceptor_{io_};
  asio::steady_timer ticker_{io_};
  Tcp::endpoint peer_;
  Endpoint endpoint_;
  bool is_accepting_ = false;
  std::thread thread_;
};

Server::Server(const Endpoint& listen, const Config::Serve& settings, Opener open)
    : listener_(std::make_unique<Listener>(listen, settings, std::move(open))) {}

Server::~Server() = default;

const Endpoint& Server::endpoint() const { return listener_->endpoint(); }

}  // namespace binlogsync::gpfdist
