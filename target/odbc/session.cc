#include "target/odbc/session.h"

#include <fmt/core.h>

#include <map>

#include "common/config/odbc_string.h"
#include "common/model/random_name.h"

namespace binlogsync::odbc {

// What a server and its driver need, whichever dialect is spoken. In the SQL, "{0}" is a session's token.
struct Product {
  std::string dialect;
  std::vector<OdbcString::Attribute> defaults;
  std::vector<OdbcString::Attribute> musts;  // These win over the DSN and the URL.
  std::vector<std::string> set_up;           // Comes before the user's session_sql, and `enforce` after it.
  std::vector<std::string> enforce;
  std::string at_work_query;  // Gives a row if the session is running a statement.
  std::string ending_query;   // Gives the statement that ends the session, if it is there.
  // Each has a marker for a lock's name, and gives 1 for yes.
  std::string lock_query;
  std::string unlock_query;
  std::string is_locked_query;
};

namespace {

// Debian turns on this log of PostgreSQL's driver, which then has the password and the rows in /tmp.
constexpr const char* kDriverLog = "CommLog";

const Product& PostgresProduct() {
  static const Product kProduct{
      .dialect = "postgresql",
      .defaults = {{"UseDeclareFetch", "1"}, {"Fetch", "1000"}, {kDriverLog, "0"}},
      // Left to itself the driver takes its encoding from the locale, and sets a savepoint before each statement.
      .musts = {{"ConnSettings", "SET client_encoding = 'UTF8'"},
                {"Protocol", "7.4-0"},
                {"LFConversion", "0"},
                {"ByteaAsLongVarBinary", "1"}},
      .set_up = {"SET lock_timeout = '5s'; SET statement_timeout = 0; SET idle_in_transaction_session_timeout = 0;"
                 "SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3"},
      .enforce = {"SET timezone = 'UTC'; SET intervalstyle = 'postgres'; SET extra_float_digits = 3;"
                  "SET default_transaction_isolation = 'read committed'; SET application_name = 'binlogsync {0}'"},
      .at_work_query =
          "SELECT 1 FROM pg_stat_activity WHERE application_name = 'binlogsync {0}' AND state = 'active' "
          "AND wait_event_type IS DISTINCT FROM 'Client'",
      .ending_query =
          "SELECT 'SELECT pg_terminate_backend(' || pid || ')' FROM pg_stat_activity "
          "WHERE application_name = 'binlogsync {0}'",
      .lock_query = "SELECT pg_try_advisory_lock(hashtextextended(?, 0))::int",
      .unlock_query = "SELECT pg_advisory_unlock(hashtextextended(?, 0))::int",
      .is_locked_query =
          "SELECT 1 FROM pg_locks JOIN pg_database d ON d.oid = database WHERE locktype = 'advisory' AND granted "
          "AND datname = current_database() AND pid <> pg_backend_pid() "
          "AND classid::bigint << 32 | objid::bigint = hashtextextended(?, 0)",
  };
  return kProduct;
}

const Product& MariaDbProduct() {
  static const Product kProduct{
      .dialect = "mariadb",
      // Option 2 counts the rows that an UPDATE finds, and not just those that it changes.
      .musts = {{"CHARSET", "utf8mb4"}, {"OPTION", "2"}, {"AUTO_RECONNECT", "0"}},
      .set_up = {"SET lock_wait_timeout = 5, wait_timeout = 31536000, max_statement_time = 0"},
      .enforce = {"SET time_zone = '+00:00', sql_mode = CONCAT_WS(',', REGEXP_REPLACE(@@sql_mode, "
                  "'NO_ZERO_(IN_)?DATE|TRADITIONAL|PAD_CHAR_TO_FULL_LENGTH', 'STRICT_ALL_TABLES'), "
                  "'STRICT_ALL_TABLES,ALLOW_INVALID_DATES,NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION')",
                  "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED", "SELECT GET_LOCK('binlogsync {0}', 0)"},
      .at_work_query =
          "SELECT 1 FROM information_schema.processlist WHERE id = IS_USED_LOCK('binlogsync {0}') "
          "AND command <> 'Sleep' AND NOT state <=> 'Writing to net'",
      .ending_query = "SELECT CONCAT('KILL ', id) FROM (SELECT IS_USED_LOCK('binlogsync {0}') id) s WHERE id > 0",
      .lock_query = "SELECT GET_LOCK(?, 0)",
      .unlock_query = "SELECT RELEASE_LOCK(?)",
      .is_locked_query = "SELECT IS_USED_LOCK(?) <> CONNECTION_ID()",
  };
  return kProduct;
}

const Product& ProductNamed(const std::string& dbms_name) {
  static const Product kDameng{.dialect = "dm8", .defaults = {{"CHARACTER_CODE", "PG_UTF8"}}};
  static const Product kYashan{.dialect = "yashandb", .defaults = {{"CHARACTER_SET", "UTF8"}}};
  static const Product kOther{.dialect = "standard"};
  const std::string name = LowerName(dbms_name);
  if (name.starts_with("postgresql")) return PostgresProduct();
  if (name.starts_with("mariadb")) return MariaDbProduct();
  if (name.starts_with("dm") || name.starts_with("dameng") || name.starts_with("达梦")) return kDameng;
  if (name.starts_with("yashan") || name.starts_with("yasdb")) return kYashan;
  if (name.starts_with("mysql")) {
    throw Error(ErrorCode::kConfig, "target: no ODBC dialect is for MySQL", "start target.url with mysql://");
  }
  return kOther;
}

// The settings of a connection depend on the server, so the process makes one more connection at first, to ask.
const Product& ProductAt(const std::string& connection_string) {
  static std::mutex mutex;
  static std::map<std::string, const Product*> known;
  std::unique_lock lock(mutex);
  if (const auto found = known.find(connection_string); found != known.end()) return *found->second;
  lock.unlock();
  OdbcString unlogged(connection_string);
  unlogged.SetDefault(kDriverLog, "0");  // ODBC has other drivers ignore it.
  const Product& product = ProductNamed(Connection::Open(unlogged.ToString())->InfoText(SQL_DBMS_NAME));
  lock.lock();
  known[connection_string] = &product;
  return product;
}

std::string WithSettings(const std::string& connection_string, const Product& product) {
  OdbcString settings(connection_string);
  for (const OdbcString::Attribute& must : product.musts) {
    std::erase_if(settings.attributes(), [&](const OdbcString::Attribute& own) { return SameName(own.key, must.key); });
    settings.attributes().push_back(must);
  }
  for (const auto& [key, value] : product.defaults) settings.SetDefault(key, value);
  return settings.ToString();
}

std::string ForToken(const std::string& sql, const std::string& token) { return fmt::format(fmt::runtime(sql), token); }

deadlines::LostSessions<std::string>& LostTokens() {
  static deadlines::LostSessions<std::string> lost;
  return lost;
}

}  // namespace

Session::Session(const Config& config)
    : product_(&ProductAt(config.target.connection)),
      token_(RandomName()),
      dialect_name_(config.target.dialect.empty() ? product_->dialect : config.target.dialect) {
  connection_string_ = WithSettings(config.target.connection, *product_);
  connection_ = Connection::Open(connection_string_);
  if (connection_->InfoNumber(SQL_TXN_CAPABLE) == SQL_TC_NONE) {
    throw Error(ErrorCode::kConfig, "target: the ODBC driver has no transactions", "use a database that has them");
  }
  const Manners manners = MakeDialect(dialect_name_, facts_, false)->manners();
  try {
    Watch(manners.one_row);
  } catch (const Error& error) {
    if (IsTransient(error.code())) throw;
    throw Error(ErrorCode::kConfig, fmt::format("{}; the server may not speak {}", error.what(), dialect_name_),
                "set target.dialect to one that it does");
  }
  LostTokens().EndEach(connection_string_, [this](const std::string& token) {
    const std::string ending = connection_->Ask(ForToken(product_->ending_query, token));
    if (!ending.empty()) connection_->Run(ending);
  });
  for (const std::string& statement : product_->set_up) connection_->Run(statement);
  for (const std::string& statement : config.target.session_sql) connection_->Run(statement);
  for (const std::string& statement : product_->enforce) connection_->Run(ForToken(statement, token_));
  Probe(manners);
  dialect_ = MakeDialect(dialect_name_, facts_, config.target.lowercase);
}

Session::~Session() {
  if (connection_->is_lost() && !product_->ending_query.empty()) LostTokens().Add(connection_string_, token_);
}

bool Session::sees_server_at_work() const { return connection_->is_watched() && !product_->at_work_query.empty(); }

// Where a server cannot be asked about one session, it counts as at work as long as it takes logins.
void Session::Watch(const std::string& one_row) {
  connection_->Watch("SELECT 1 FROM " + one_row,
                     [where = connection_string_, query = ForToken(product_->at_work_query, token_)] {
                       const std::unique_ptr<Connection> asking = Connection::Open(where);
                       return query.empty() || !asking->Run(query).empty();
                     });
}

void Session::Probe(const Manners& manners) {
  const std::string sample = "é汉😀";
  const Target::TextRows rows = connection_->Run(
      fmt::format("SELECT {0}, {1}({0}), CASE WHEN {0} IS NULL THEN 1 ELSE 0 END, "
                  "CASE WHEN {0} = {0} THEN 1 ELSE 0 END, CASE WHEN {0} = {0} THEN 1 ELSE 0 END FROM {2}",
                  "CAST(? AS VARCHAR(20))", manners.text_length, manners.one_row),
      {sample, "é汉", "", "a", "A", "a", "a "});
  const auto& row = rows.at(0);
  if (row.at(0) != sample || row.at(1) != "2") {
    throw Error(ErrorCode::kConfig, "target: text does not pass through the ODBC driver and the server unchanged",
                "set the driver's client character set to UTF-8, and use a database that holds all of Unicode");
  }
  facts_.empty_is_null = row.at(2) == "1";
  facts_.ignores_case = row.at(3) == "1";
  facts_.ignores_trailing_spaces = row.at(4) == "1";
  if (dialect_name_ != "standard") return;
  facts_.most_name_bytes = connection_->InfoNumber(SQL_MAX_IDENTIFIER_LEN);
  // PostgreSQL's driver counts the byte that ends a name.
  if (product_ == &PostgresProduct()) facts_.most_name_bytes = 63;
  facts_.long_text = ListedType(SQL_LONGVARCHAR);
  facts_.long_binary = ListedType(SQL_LONGVARBINARY);
  facts_.varbinary = ListedType(SQL_VARBINARY);
  if (!facts_.varbinary.empty() && facts_.varbinary != facts_.long_binary) facts_.varbinary += "({})";
}

std::string Session::ListedType(SQLSMALLINT sql_type) {
  Command command(*connection_, false);
  command.ListTypes(sql_type);
  const Target::TextRows types = command.FetchText();
  return types.empty() ? "" : InCapitals(types[0].at(0).value_or(""));
}

std::vector<std::string> Session::Triggers(const sql::Place& place) {
  std::vector<std::string> names;
  if (dialect_name_ != "mariadb") return names;
  for (const auto& row : connection_->Run(dialect_->manners().triggers_query, {place.schema, place.name})) {
    names.push_back(row.at(0).value_or(""));
  }
  return names;
}

bool Session::TryLock(const std::string& name) { return connection_->Ask(product_->lock_query, {name}) == "1"; }

void Session::Unlock(const std::string& name) { connection_->Run(product_->unlock_query, {name}); }

bool Session::IsLocked(const std::string& name) { return connection_->Ask(product_->is_locked_query, {name}) == "1"; }

}  // namespace binlogsync::odbc
