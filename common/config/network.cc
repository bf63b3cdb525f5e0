#include "common/config/network.h"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <boost/url/authority_view.hpp>

#include "common/config/setting.h"
#include "common/model/error.h"

namespace binlogsync {

Endpoint Endpoint::Parse(const std::string& text, std::uint16_t default_port) {
  const auto parsed = boost::urls::parse_authority(text);
  if (!parsed || parsed->has_userinfo() || parsed->host().empty() || HasForm(text, "[0-9]+") ||
      (parsed->has_port() && std::to_string(parsed->port_number()) != parsed->port())) {
    throw Error(ErrorCode::kConfig, "expected a host and a port", "write it as 10.0.0.5:8080, etl1:8080 or [::1]:8080");
  }
  return {parsed->host_address(), parsed->has_port() ? parsed->port_number() : default_port};
}

std::string Endpoint::ToString() const {
  return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port) : fmt::format("[{}]:{}", host, port);
}

Network Network::Parse(const std::string& text) {
  const std::size_t slash = text.find('/');
  const bool is_v4 = text.find(':') == std::string::npos;
  const std::string address = (is_v4 ? "::ffff:" : "") + text.substr(0, slash);
  Network network;
  const bool is_valid = HasForm(text, "([0-9]+(\\.[0-9]+){3}|[0-9a-f.]*:[0-9a-f:.]+)(/[0-9]{1,3})?") &&
                        inet_pton(AF_INET6, address.c_str(), network.address.data()) == 1;
  if (is_valid && slash != std::string::npos) network.bits = std::stoul(text.substr(slash + 1)) + (is_v4 ? 96 : 0);
  if (!is_valid || network.bits > 128) {
    throw Error(ErrorCode::kConfig, fmt::format("'{}' is no IP address or network", text),
                "write it as 10.0.0.5 or 10.0.0.0/24; host names are not looked up");
  }
  return network;
}

bool Network::Contains(const IpAddress& other) const {
  for (unsigned bit = 0; bit < bits; ++bit) {
    if (((address[bit / 8] ^ other[bit / 8]) & (0x80U >> bit % 8)) != 0) return false;
  }
  return true;
}

}  // namespace binlogsync
