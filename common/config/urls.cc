#include "common/config/urls.h"

#include <fmt/core.h>
#include <libpq-fe.h>

#include <algorithm>
#include <boost/url/encode.hpp>
#include <boost/url/parse.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>
#include <boost/url/url_view.hpp>
#include <memory>

#include "common/config/setting.h"
#include "common/model/error.h"
#include "common/model/table.h"

namespace binlogsync {
namespace {

constexpr std::string_view kSourceForm = "mysql://user:password@host:3306/database";
constexpr std::string_view kPostgresForm = "postgresql://user:password@host:5432/database";

[[noreturn]] void RefuseUrl(const std::string& cause, std::string_view form) {
  throw Error(ErrorCode::kConfig, cause,
              fmt::format("write it as {}, with special characters in the password percent-encoded "
                          "(@ as %40, / as %2F, # as %23, ? as %3F, % as %25)",
                          form));
}

// An unescaped delimiter in a password makes a parser take the rest of it for a host or a database, which logs show.
void RequireDelimitedPassword(std::string_view url, std::string_view form) {
  const std::string_view rest = url.substr(url.find("://") + 3);
  const std::size_t last_at = rest.rfind('@');
  if (last_at != std::string_view::npos && rest.find_first_of("@/?#") != last_at) {
    RefuseUrl("the URL has an unescaped @, /, ? or # before its last @", form);
  }
}

// Percent-encodes the characters that `needs_escape` picks, given the text from there on.
std::string Escaped(std::string_view text, bool (*needs_escape)(std::string_view rest)) {
  std::string escaped;
  for (; !text.empty(); text.remove_prefix(1)) {
    const std::string character(1, text.front());
    escaped += needs_escape(text) ? PercentEncoded(character) : character;
  }
  return escaped;
}

mysql::TlsMode ParseTlsMode(const std::string& word) {
  static const std::map<std::string, mysql::TlsMode> kModes{{"disabled", mysql::TlsMode::kDisabled},
                                                            {"preferred", mysql::TlsMode::kPreferred},
                                                            {"required", mysql::TlsMode::kRequired},
                                                            {"verify_identity", mysql::TlsMode::kVerifyIdentity}};
  const auto found = kModes.find(LowerName(word));
  if (found != kModes.end()) return found->second;
  throw Error(ErrorCode::kConfig, "the URL has an unknown ssl-mode",
              "use disabled, preferred, required or verify_identity");
}

void ReadSourceParameters(const boost::urls::url_view& url, mysql::Address& address) {
  std::map<std::string, std::string> parameters;
  for (const auto& parameter : url.encoded_params()) {
    const std::string key = parameter.key.decode();
    const bool is_known = key == "socket" || key == "ssl-mode" || key == "ssl-ca";
    if (!is_known || parameter.value.empty() || !parameters.emplace(key, parameter.value.decode()).second) {
      throw Error(ErrorCode::kConfig, "the URL has an unknown, empty or repeated parameter",
                  "use only socket, ssl-mode and ssl-ca");
    }
  }
  address.socket = parameters["socket"];
  address.tls_ca = parameters["ssl-ca"];
  if (!address.tls_ca.empty()) address.tls = mysql::TlsMode::kVerifyIdentity;
  if (parameters.contains("ssl-mode")) address.tls = ParseTlsMode(parameters["ssl-mode"]);
  if (!address.tls_ca.empty() && address.tls == mysql::TlsMode::kDisabled) {
    throw Error(ErrorCode::kConfig, "the URL has an ssl-ca, which ssl-mode=disabled would ignore",
                "keep one of the two");
  }
}

mysql::Host HostOf(const boost::urls::authority_view& authority) {
  mysql::Host host{authority.host_address()};
  if (!authority.has_port()) return host;
  host.port = authority.port_number();
  if (host.port == 0 || std::to_string(host.port) != authority.port()) {
    RefuseUrl("the URL's port is not a number from 1 to 65535", kSourceForm);
  }
  return host;
}

// A list of hosts is no URL syntax, so all but the first are cut out of `url`.
std::vector<mysql::Host> TakeMoreHosts(std::string& url) {
  const std::size_t at = url.rfind('@');
  const std::size_t begin = at == std::string::npos ? url.find("://") + 3 : at + 1;
  std::size_t end = std::min(url.find_first_of("/?#", begin), url.size());
  std::vector<mysql::Host> hosts;
  for (std::size_t comma = 0; (comma = url.rfind(',', end - 1)) != std::string::npos && comma >= begin; end = comma) {
    const std::string text = url.substr(comma + 1, end - comma - 1);
    const auto authority = boost::urls::parse_authority(text);
    if (!authority || authority->encoded_host().empty()) RefuseUrl("the URL's list of hosts is malformed", kSourceForm);
    hosts.insert(hosts.begin(), HostOf(*authority));
    url.erase(comma, end - comma);
  }
  return hosts;
}

// With a weaker sslmode, libpq goes on unverified when the file is missing, and without TLS when verifying fails.
void HonourAuthority(PostgresParameters& parameters) {
  const auto authority = parameters.find("sslrootcert");
  if (authority == parameters.end() || authority->second.empty()) return;
  std::string& mode = parameters["sslmode"];
  if (mode == "disable") {
    throw Error(ErrorCode::kConfig, "sslmode=disable would ignore the sslrootcert", "keep one of the two");
  }
  if (mode.empty()) mode = "verify-full";
  if (mode == "allow" || mode == "prefer" || mode == "require") mode = "verify-ca";
}

// `refuse` throws, given the end of a sentence about the text.
PostgresParameters ParseWithLibpq(const std::string& text, void (*refuse)(const std::string& fault)) {
  // libpq's own message is not asked for, since it quotes the text.
  const std::unique_ptr<PQconninfoOption, void (*)(PQconninfoOption*)> options(PQconninfoParse(text.c_str(), nullptr),
                                                                               PQconninfoFree);
  if (!options) refuse(" is malformed, or has a parameter that libpq does not know");

  PostgresParameters parameters;
  for (const PQconninfoOption* option = options.get(); option->keyword != nullptr; ++option) {
    if (option->val != nullptr) parameters[option->keyword] = option->val;
  }
  const std::string port = "([1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5])?";
  if (parameters.contains("port") && !HasForm(parameters["port"], fmt::format("{0}(,{0})*", port))) {
    refuse("'s port is not a number from 1 to 65535");
  }
  HonourAuthority(parameters);
  return parameters;
}

}  // namespace

SourceUrl ParseSourceUrl(std::string_view url) {
  if (!url.starts_with("mysql://") && !url.starts_with("mariadb://")) {
    RefuseUrl("the URL does not start with mysql://", kSourceForm);
  }
  RequireDelimitedPassword(url, kSourceForm);
  std::string ascii =
      Escaped(url, [](std::string_view rest) { return static_cast<unsigned char>(rest.front()) >= 0x80; });
  if (ascii.find("%00") != std::string::npos) RefuseUrl("the URL is malformed", kSourceForm);
  const std::vector<mysql::Host> more_hosts = TakeMoreHosts(ascii);
  const auto parsed = boost::urls::parse_absolute_uri(ascii);
  if (!parsed) RefuseUrl("the URL is malformed", kSourceForm);

  const mysql::Host first = HostOf(parsed->authority());
  SourceUrl source{{.host = first.name,
                    .port = first.port,
                    .user = parsed->user(),
                    .password = parsed->password(),
                    .more_hosts = more_hosts}};
  ReadSourceParameters(*parsed, source.address);
  if (!more_hosts.empty() && !source.address.socket.empty()) {
    throw Error(ErrorCode::kConfig, "the URL has both a socket and a list of hosts", "keep one of the two");
  }
  if (source.address.user.empty()) RefuseUrl("the URL names no user", kSourceForm);
  if (source.address.host.empty() && source.address.socket.empty()) RefuseUrl("the URL names no host", kSourceForm);
  for (const auto& segment : parsed->encoded_segments()) {
    if (segment.empty()) continue;
    if (!source.database.empty() || segment.find(',') != std::string::npos) {
      throw Error(ErrorCode::kConfig, "the URL names more than one database", "list them under source.databases");
    }
    source.database = segment.decode();
  }
  return source;
}

PostgresParameters ParsePostgresUrl(const std::string& url) {
  if (!url.starts_with("postgresql://") && !url.starts_with("postgres://")) {
    RefuseUrl("the URL does not start with postgresql://", kPostgresForm);
  }
  RequireDelimitedPassword(url, kPostgresForm);
  return ParseWithLibpq(url, [](const std::string& fault) { RefuseUrl("the URL" + fault, kPostgresForm); });
}

PostgresParameters ParseConnectionString(const std::string& text) {
  if (text.starts_with("postgresql://") || text.starts_with("postgres://")) return ParsePostgresUrl(text);
  return ParseWithLibpq(text, [](const std::string& fault) {
    throw Error(ErrorCode::kConfig, "the connection string" + fault,
                "write it as host=... port=... dbname=... user=... password=..., with a value that has spaces in "
                "single quotes");
  });
}

std::string PercentEncoded(std::string_view text) { return boost::urls::encode(text, boost::urls::unreserved_chars); }

std::string ConnectionString(const PostgresParameters& parameters) {
  std::string text;
  for (const auto& [keyword, value] : parameters) {
    text += fmt::format("{}{}='", text.empty() ? "" : " ", keyword);
    for (const char character : value) {
      if (character == '\'' || character == '\\') text += '\\';
      text += character;
    }
    text += '\'';
  }
  // With no keyword at all, libpq would take the string for a database name.
  return text.empty() ? "postgresql://" : text;
}

std::string ParseFileUrl(std::string_view url) {
  std::string_view path = url.substr(url.find(':') + 1);
  const bool names_host = path.starts_with("//") && !path.starts_with("///");
  if (path.starts_with("///")) path.remove_prefix(2);
  const auto escaped = boost::urls::make_pct_string_view({path.data(), path.size()});
  if (names_host || path.empty() || path[0] == '~' || !escaped || path.find("%00") != std::string_view::npos) {
    throw Error(ErrorCode::kConfig, "the URL names no directory",
                "write it as file:///absolute/path or file:relative/path, with % as %25 and ${HOME} for ~");
  }
  return escaped->decode();
}

std::string_view FindPassword(std::string_view text) {
  const std::size_t first_colon = text.find(':');
  if (first_colon == std::string_view::npos) return {};
  const std::size_t colon = text.substr(first_colon).starts_with("://") ? text.find(':', first_colon + 1) : first_colon;
  const std::size_t at = text.rfind('@');
  return at != std::string_view::npos && colon < at ? text.substr(colon + 1, at - colon - 1) : std::string_view();
}

std::string EscapePassword(std::string_view password) {
  return Escaped(password,
                 [](std::string_view rest) { return !HasForm(std::string(rest.substr(0, 3)), "%[0-9a-f]{2}"); });
}

}  // namespace binlogsync
