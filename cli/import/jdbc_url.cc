#include "cli/import/jdbc_url.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/url/parse.hpp>
#include <boost/url/url_view.hpp>

#include "common/config/setting.h"

namespace binlogsync::datax {
namespace {

// DataX sets the first three itself. Text is converted with no loss whatever the driver was told.
constexpr const char* kIdleParameters =
    "yearIsDateType|zeroDateTimeBehavior|tinyInt1isBit|useUnicode|characterEncoding|characterSetResults|charSet|"
    "serverTimezone|useLegacyDatetimeCode|useJDBCCompliantTimezoneShift|autoReconnect(ForPools)?|failOverReadOnly|"
    "maxReconnects|initialTimeout|(connect|socket|login)Timeout|netTimeoutForStreamingResults|tcpKeepAlive|"
    "rewriteBatchedStatements|reWriteBatchedInserts|useCursorFetch|default(Row)?FetchSize|useCompression|"
    "useServerPrepStmts|cachePrepStmts|prepStmtCache(Size|SqlLimit)|prepareThreshold|allowPublicKeyRetrieval|"
    "allowMultiQueries|nullCatalogMeansCurrent|useOldAliasMetadataBehavior|useAffectedRows|stringtype|ApplicationName";

struct JdbcUrl {
  std::string hosts;
  std::string database;
  std::map<std::string, std::string> parameters;  // By names in lower case.
};

JdbcUrl SplitJdbcUrl(const Field& field, std::string_view scheme, const std::string& known_parameters) {
  const std::string start = fmt::format("jdbc:{}://", scheme);
  const std::string remedy = fmt::format("write it as {}host:port/database", start);
  const std::string text = field.Required().Word();
  if (!text.starts_with(start) || text.find('@') != std::string::npos) field.Refuse("is not supported", remedy);
  const std::size_t query = std::min(text.find('?'), text.size());
  const std::size_t slash = std::min(text.find('/', start.size()), query);
  JdbcUrl url{text.substr(start.size(), slash - start.size()), text.substr(slash, query - slash).erase(0, 1)};
  if (url.hosts.empty()) field.Refuse("names no host", remedy);
  const std::string parameters = text.substr(query);
  const auto parsed = boost::urls::parse_relative_ref(parameters);
  if (!parsed) field.Refuse("has malformed parameters", remedy + "?name=value&name=value");
  for (const auto& parameter : parsed->params()) {
    // "&amp;" comes with a URL that was copied from XML.
    const std::string name = parameter.key.substr(parameter.key.starts_with("amp;") ? 4 : 0);
    if (name.empty() || HasForm(name, kIdleParameters)) continue;
    if (!HasForm(name, known_parameters)) field.Refuse("the parameter " + name + " is not supported", "remove it");
    url.parameters[LowerName(name)] = parameter.value;
  }
  return url;
}

std::string SslModeOf(std::map<std::string, std::string> parameters) {
  const auto is = [&](const char* name, const char* value) { return SameName(parameters[name], value); };
  if (!parameters["sslmode"].empty()) return parameters["sslmode"];
  if (is("usessl", "false")) return "disabled";
  if (is("verifyservercertificate", "true")) return "verify_identity";
  return is("usessl", "true") || is("requiressl", "true") ? "required" : "preferred";
}

std::string LoginOf(const Field& plugin) {
  return PercentEncoded(plugin["username"].Required().Text()) + ":" + PercentEncoded(plugin["password"].Text());
}

}  // namespace

std::vector<SourceUrl> ReadMysqlUrl(const Field& url, const Field& plugin) {
  const JdbcUrl parts = SplitJdbcUrl(url, "mysql", "useSSL|requireSSL|verifyServerCertificate|sslMode");
  const std::string own = fmt::format("mysql://{}@{}/{}?ssl-mode={}", LoginOf(plugin), parts.hosts, parts.database,
                                      PercentEncoded(SslModeOf(parts.parameters)));
  std::vector<SourceUrl> alternatives;
  try {
    const SourceUrl parsed = ParseSourceUrl(own);
    for (const mysql::Address& address : parsed.address.EachHost()) alternatives.push_back({address, parsed.database});
  } catch (const Error& error) {
    url.Refuse(error.what());
  }
  return alternatives;
}

PostgresUrl ReadPostgresUrl(const Field& url, const Field& plugin) {
  JdbcUrl parts = SplitJdbcUrl(url, "postgresql", "currentSchema|ssl|sslmode|sslrootcert|useSSL");
  const std::string own = fmt::format("postgresql://{}@{}/{}", LoginOf(plugin), parts.hosts, parts.database);
  PostgresUrl read{.search_path = parts.parameters["currentschema"]};
  try {
    read.parameters = ParsePostgresUrl(own);
  } catch (const Error& error) {
    url.Refuse(error.what());
  }
  const auto ssl = parts.parameters.find("ssl");
  if (ssl != parts.parameters.end() && !SameName(ssl->second, "false")) read.parameters["sslmode"] = "verify-full";
  for (const char* name : {"sslmode", "sslrootcert"}) {
    if (parts.parameters.contains(name)) read.parameters[name] = parts.parameters[name];
  }
  return read;
}

}  // namespace binlogsync::datax
