#include "common/schema/dialect.h"

#include <sstream>

#include "common/text/charset.h"

namespace binlogsync::schema {
namespace {

std::string CharsetOfId(std::uint32_t collation, bool is_mariadb, const std::string& otherwise) {
  const std::string charset = text::CharsetOfCollation(text::CollationName(collation, is_mariadb));
  return charset.empty() ? otherwise : charset;
}

}  // namespace

Dialect::Dialect(const SessionContext& context)
    : session(context),
      client_charset(CharsetOfId(context.client_collation, context.is_mariadb, "utf8mb4")),
      connection_charset(CharsetOfId(context.connection_collation, context.is_mariadb, client_charset)) {}

void Dialect::MarkPrinted() {
  printed = true;
  client_charset = connection_charset = "utf8mb4";
}

bool Dialect::HasExplicitTimestampDefaults() const {
  return printed ||
         session.explicit_defaults_for_timestamp.value_or(session.server_version >= (is_mariadb() ? 101000U : 80000U));
}

std::string Dialect::DefaultCollation(const std::string& charset) const {
  if (charset == "utf8mb4" && session.utf8mb4_collation != 0) return text::CollationName(session.utf8mb4_collation);
  std::istringstream pairs(session.character_set_collations);
  std::uint32_t from = 0;
  std::uint32_t to = 0;
  for (char separator = 0; pairs >> from >> separator >> to; pairs >> separator) {
    if (CharsetOfId(from, true, "") == charset) return text::CollationName(to, true);
  }
  return text::DefaultCollation(charset, is_mariadb(), session.server_version);
}

}  // namespace binlogsync::schema
