#include "snapshot/source_facts.h"

#include <fmt/core.h>

#include "common/model/bytes.h"
#include "common/text/charset.h"

namespace binlogsync::snapshot {
namespace {

// InnoDB stamps a table with the time at which the writing transaction began.
constexpr std::int64_t kLongestTransactionSeconds = 600;

using CharactersByWeight = std::map<std::string, std::string, std::less<>>;

// The one spelling of a weight: that of its parts where it is several characters' weights in a row, as 'ß' may be.
std::string Spelling(std::string_view weight, const CharactersByWeight& first_with) {
  for (std::size_t size = 1; size <= weight.size(); ++size) {
    const auto head = first_with.find(weight.substr(0, size));
    if (head == first_with.end()) continue;
    if (size == weight.size()) return head->second;
    if (const std::string rest = Spelling(weight.substr(size), first_with); !rest.empty()) return head->second + rest;
  }
  return "";
}

std::string Folded(const std::string& column, bool ignore_name_case) {
  return ignore_name_case ? fmt::format("LOWER({})", column) : column;
}

}  // namespace

std::map<std::string, std::string> ReadDatabaseCollations(mysql::Connection& source, bool ignore_name_case) {
  std::map<std::string, std::string> collations;
  for (const mysql::Row& row :
       source.Query(fmt::format("SELECT {}, default_collation_name FROM information_schema.schemata",
                                Folded("schema_name", ignore_name_case)))) {
    collations[row[0].value_or("")] = text::CanonicalName(row[1].value_or(""));
  }
  return collations;
}

std::string ReadEngine(mysql::Connection& source, const TableName& name) {
  return LowerName(source.QueryValue(
      fmt::format("SELECT engine FROM information_schema.tables WHERE table_schema = {} AND table_name = {}",
                  mysql::QuoteText(name.database), mysql::QuoteText(name.table))));
}

CollationFold ReadCollationFold(mysql::Connection& source, const std::string& charset, const std::string& collation) {
  // MySQL 5.7 knows utf8mb3's collations only by the older name.
  const bool is_old = !source.is_mariadb() && source.server_version() < 80000 && collation.starts_with("utf8mb3_");
  const std::string collation_name = mysql::QuoteName(is_old ? "utf8" + collation.substr(7) : collation);
  const auto collated = [&](std::string_view text) {
    return fmt::format("CONVERT({} USING {}) COLLATE {}", text,
                       charset == "utf8mb3" ? "utf8" : mysql::QuoteName(charset), collation_name);
  };
  std::string digits = "SELECT 0 n";
  for (int digit = 1; digit < 256; ++digit) digits += fmt::format(" UNION ALL SELECT {}", digit);
  const std::vector<mysql::Row> rows =
      source.Query(fmt::format("SELECT c, HEX(WEIGHT_STRING({0})) FROM (SELECT h.n * 256 + l.n n, CONVERT(CHAR(h.n * "
                               "256 + l.n USING utf32) USING utf8mb4) c "
                               "FROM ({1}) h, ({1}) l WHERE h.n NOT BETWEEN 216 AND 223 AND h.n + l.n > 0) characters "
                               "WHERE HEX(CONVERT({0} USING utf8mb4)) = HEX(c) ORDER BY n BETWEEN 32 AND 126 DESC, n",
                               collated("c"), digits));

  CharactersByWeight first_with;
  for (const mysql::Row& row : rows) first_with.emplace(FromHex(row[1].value_or("")), row[0].value_or(""));
  // Two letters may weigh as one character, as Danish "aa" does as 'å'. That character is then spelled as they are.
  CharactersByWeight contracted;
  for (const mysql::Row& pair : source.Query(fmt::format(
           "SELECT HEX(WEIGHT_STRING({0})), HEX(CONCAT(WEIGHT_STRING({1}), WEIGHT_STRING({2}))) FROM ({3}) h, ({3}) l "
           "WHERE h.n BETWEEN 65 AND 122 AND l.n BETWEEN 65 AND 122",
           collated("CHAR(h.n, l.n USING ascii)"), collated("CHAR(h.n USING ascii)"), collated("CHAR(l.n USING ascii)"),
           digits))) {
    const std::string apart = pair[0] == pair[1] ? "" : Spelling(FromHex(pair[1].value_or("")), first_with);
    if (!apart.empty()) contracted.emplace(FromHex(pair[0].value_or("")), apart);
  }
  for (const auto& [weight, letters] : contracted) first_with[weight] = letters;

  CollationFold fold;
  for (const mysql::Row& row : rows) {
    const std::string character = row[0].value_or("");
    const std::string spelling = Spelling(FromHex(row[1].value_or("")), first_with);
    if (spelling != character && character != " ") fold.replacements[character] = spelling;
  }
  const auto equal = [&](std::string_view one, std::string_view other) {
    return source.QueryValue(fmt::format("SELECT {} = {}", collated(one), collated(other))) == "1";
  };
  fold.ignores_trailing_spaces = equal("'a'", "'a '");
  fold.supplementary_alike = equal("_utf8mb4 x'F09F9880'", "_utf8mb4 x'F09F9881'");
  return fold;
}

std::optional<DateTime> ConvertZone(mysql::Connection& source, const DateTime& local, const std::string& from,
                                    const std::string& to) {
  const std::string microseconds = source.QueryValue(
      fmt::format("SELECT TIMESTAMPDIFF(MICROSECOND, '1970-01-01', CONVERT_TZ('{:04}-{}-{} {}:{}:{}.{:06}', {}, {}))",
                  local.year, local.month, local.day, local.hour, local.minute, local.second, local.microsecond,
                  mysql::QuoteText(from), mysql::QuoteText(to)));
  return microseconds.empty() ? std::nullopt : std::optional(DateTime::FromUnixMicroseconds(std::stoll(microseconds)));
}

std::set<TableName> TablesPerhapsWrittenSince(mysql::Connection& source, std::int64_t time, bool ignore_name_case) {
  if (!source.is_mariadb() && source.server_version() >= 80000) source.Query("SET information_schema_stats_expiry = 0");
  // InnoDB forgets when a table was written once the server restarts.
  const std::string uptime = source.Query("SHOW GLOBAL STATUS LIKE 'Uptime'").at(0)[1].value_or("0");
  std::set<TableName> tables;
  for (const mysql::Row& row :
       source.Query(fmt::format("SELECT {}, {} FROM information_schema.tables WHERE UNIX_TIMESTAMP(update_time) >= {} "
                                "OR UNIX_TIMESTAMP() - {} >= {}",
                                Folded("table_schema", ignore_name_case), Folded("table_name", ignore_name_case),
                                time - kLongestTransactionSeconds, std::stoll(uptime), time))) {
    tables.insert({row[0].value_or(""), row[1].value_or("")});
  }
  return tables;
}

}  // namespace binlogsync::snapshot
