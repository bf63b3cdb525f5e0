#include "common/monitor/http_server.h"

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/local/datagram_protocol.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <optional>
#include <utility>

#include "common/service/log.h"
#include "common/service/retry.h"

namespace binlogsync::monitor {
namespace {

namespace http = boost::beast::http;
using boost::asio::ip::tcp;
using boost::system::error_code;

constexpr std::chrono::seconds kClientPatience{10};
constexpr std::chrono::milliseconds kListenAgainAfter{500};
// Clients must not use up the descriptors that the pipeline needs.
constexpr std::int64_t kMostClients = 64;

// One request and its reply.
class Exchange : public std::enable_shared_from_this<Exchange> {
 public:
  Exchange(tcp::socket socket, std::shared_ptr<const Pages> pages)
      : stream_(std::move(socket)), pages_(std::move(pages)) {}

  void Start() {
    stream_.expires_after(kClientPatience);
    http::async_read_header(stream_, buffer_, parser_, [self = shared_from_this()](error_code error, std::size_t) {
      if (error != http::error::end_of_stream && error != boost::beast::error::timeout) self->Respond(!error);
    });
  }

 private:
  [[nodiscard]] Reply Answer(bool is_whole) const {
    if (!is_whole) return {.body = "bad request\n", .status = 400};
    const http::verb method = parser_.get().method();
    if (method != http::verb::get && method != http::verb::head) return {.body = "only GET and HEAD\n", .status = 405};
    const std::string_view target = parser_.get().target();
    const auto page = pages_->find(target.substr(0, target.find('?')));
    return page == pages_->end() ? Reply{.body = "not found\n", .status = 404} : page->second();
  }

  void Respond(bool is_whole) {
    Reply reply = Answer(is_whole);
    response_.result(reply.status);
    response_.keep_alive(false);
    response_.set(http::field::content_type, reply.type);
    response_.set(http::field::cache_control, "no-store");
    response_.set(http::field::allow, "GET, HEAD");
    response_.set("X-Content-Type-Options", "nosniff");
    response_.content_length(reply.body.size());
    if (parser_.get().method() != http::verb::head) response_.body() = std::move(reply.body);
    http::async_write(stream_, response_, [self = shared_from_this()](error_code, std::size_t) {});
  }

  boost::beast::tcp_stream stream_;
  std::shared_ptr<const Pages> pages_;
  boost::beast::flat_buffer buffer_;
  http::request_parser<http::empty_body> parser_;
  http::response<http::string_body> response_;
};

// Each exchange shares `pages`, which so counts them.
void AcceptNext(tcp::acceptor& acceptor, const std::shared_ptr<const Pages>& pages) {
  acceptor.async_accept([&acceptor, &pages](error_code error, tcp::socket socket) {
    if (error) throw boost::system::system_error(error);
    if (pages.use_count() <= kMostClients) std::make_shared<Exchange>(std::move(socket), pages)->Start();
    AcceptNext(acceptor, pages);
  });
}

// A process that waits for a port says so by holding a socket name, which like the port belongs to this machine and
// goes with the process.
class PortClaim {
 public:
  explicit PortClaim(const Endpoint& port) : name_(fmt::format("{}binlogsync wants port {}", '\0', port.port)) {}

  void Hold(bool wants) {
    error_code another_has_it;
    if (!wants) return held_.reset();
    if (!held_) held_.emplace(context_).open(name_.protocol(), another_has_it);
    held_->bind(name_, another_has_it);
  }

  bool IsAnothers() {
    error_code nobody;
    Local::socket asking(context_);
    asking.connect(name_, nobody);
    return !held_ && !nobody;
  }

 private:
  using Local = boost::asio::local::datagram_protocol;

  Local::endpoint name_;
  boost::asio::io_context context_{1};
  std::optional<Local::socket> held_;
};

void Serve(vitals::Stage stage, Endpoint listen, const std::shared_ptr<const Pages>& pages,
           const std::stop_token& stop) {
  const std::string_view who = ToString(stage);  // Also the name of the config key under `metrics`.
  PortClaim claim(listen);
  const auto is_standby = [stage] { return vitals::Read(stage).mode == vitals::Mode::kStandby; };
  const auto must_yield = [&] { return is_standby() && claim.IsAnothers(); };
  bool has_warned = false;
  do {
    if (must_yield()) continue;
    try {
      boost::asio::io_context context(1);
      const auto addresses = tcp::resolver(context).resolve(listen.host, std::to_string(listen.port));
      tcp::acceptor acceptor(context, addresses.begin()->endpoint());
      claim.Hold(false);
      listen.port = acceptor.local_endpoint().port();
      log::Info("{}: serving http://{}/", who, listen.ToString());
      has_warned = false;
      const std::stop_callback end(stop, [&context] { context.stop(); });
      AcceptNext(acceptor, pages);
      while (!stop.stop_requested() && !must_yield()) context.run_for(kListenAgainAfter);
    } catch (const boost::system::system_error& error) {
      claim.Hold(!is_standby());
      if (std::exchange(has_warned, true)) continue;
      log::Warning("{0}: no metrics until {1} can be had: {2}. Next step: set metrics.{0} to a free address, or to off",
                   who, listen.ToString(), error.code().message());
    }
  } while (SleepFor(kListenAgainAfter, stop));
}

}  // namespace

HttpServer::HttpServer(vitals::Stage stage, Endpoint listen, Pages pages)
    : thread_([stage, address = std::move(listen), shared = std::make_shared<const Pages>(std::move(pages))](
                  const std::stop_token& stop) { Serve(stage, address, shared, stop); }) {}

}  // namespace binlogsync::monitor
