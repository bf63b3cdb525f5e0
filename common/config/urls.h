#pragma once

#include <map>
#include <string>
#include <string_view>

#include "common/mysql/address.h"

// Server URLs. A malformed one throws kConfig, and no error repeats any part of it.
namespace binlogsync {

struct SourceUrl {
  mysql::Address address;
  std::string database;  // Empty if the URL names none.
};

// mysql://user:password@host:port,host:port/database?socket=...&ssl-mode=...&ssl-ca=...
SourceUrl ParseSourceUrl(std::string_view url);

// By libpq's keywords: "host", "dbname", "password".
using PostgresParameters = std::map<std::string, std::string>;

// Any URL that libpq takes.
PostgresParameters ParsePostgresUrl(const std::string& url);

// A URL, or libpq's keyword form.
PostgresParameters ParseConnectionString(const std::string& text);

// In libpq's keyword form.
std::string ConnectionString(const PostgresParameters& parameters);

// The path in file:///absolute or file:relative.
std::string ParseFileUrl(std::string_view url);

// The part of `text` that stands where a URL has its password, however malformed the rest is. Empty if there is none.
std::string_view FindPassword(std::string_view text);

// For any part of a URL.
std::string PercentEncoded(std::string_view text);

// Percent-encodes what a URL does not allow in a password. Escapes that are there already stay as they are.
std::string EscapePassword(std::string_view password);

}  // namespace binlogsync
