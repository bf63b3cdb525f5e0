#pragma once

#include "cli/import/json_field.h"
#include "common/config/urls.h"

// JDBC URLs. A parameter that only tunes Java's driver is passed over, and any other that is not known is refused.
namespace binlogsync::datax {

// One for each host in the URL. `plugin` is the object that has the username and the password.
std::vector<SourceUrl> ReadMysqlUrl(const Field& url, const Field& plugin);

struct PostgresUrl {
  PostgresParameters parameters;
  std::string search_path;
};

PostgresUrl ReadPostgresUrl(const Field& url, const Field& plugin);

}  // namespace binlogsync::datax
