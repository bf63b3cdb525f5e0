#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "common/text/charset.h"
#include "snapshot/fields.h"
#include "snapshot/table_reader.h"

namespace binlogsync::snapshot {
namespace {

// Takes the next word off the head of a query, passing blanks, opening brackets and comments. A versioned comment is
// read as code. Empty at anything else.
std::string_view TakeLeadingWord(std::string_view& rest) {
  const auto skip_to = [&rest](std::size_t place) { rest.remove_prefix(std::min(place, rest.size())); };
  for (;;) {
    skip_to(rest.find_first_not_of(" \t\r\n("));
    if (rest.starts_with("/*!") || rest.starts_with("/*M!")) {
      skip_to(rest.find_first_not_of("0123456789", rest.find('!') + 1));
    } else if (rest.starts_with("/*")) {
      skip_to(rest.find("*/", 2));
    } else if (rest.starts_with("*/")) {
      skip_to(2);
    } else {
      break;
    }
  }
  const auto is_of_word = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '$' || c > 127; };
  const std::string_view word(rest.begin(), std::ranges::find_if_not(rest, is_of_word));
  skip_to(word.size());
  return word;
}

bool IsOneOfWords(std::string_view word, std::initializer_list<std::string_view> lower_words) {
  return std::ranges::count(lower_words, LowerName(word)) != 0;
}

// Blanks the options that a server takes only in the outermost SELECT. None of them changes the rows.
std::string AsSubquery(std::string query) {
  for (std::string_view rest = query;;) {
    const std::string_view word = TakeLeadingWord(rest);
    if (IsOneOfWords(word,
                     {"sql_no_cache", "sql_cache", "sql_buffer_result", "sql_calc_found_rows", "high_priority"})) {
      std::fill_n(query.begin() + (word.data() - query.data()), word.size(), ' ');
    } else if (!IsOneOfWords(word, {"select", "all", "distinct", "distinctrow", "straight_join", "sql_small_result",
                                    "sql_big_result"})) {
      return query;
    }
  }
}

// The query itself, unless some of its columns would lose something in being printed.
std::string LosslessQuery(const Table& result, const std::string& query, bool is_mariadb) {
  std::string expressions;
  bool is_lossless = true;
  for (const Column& column : result.columns) {
    const std::string name = mysql::QuoteName(column.name);
    const bool is_as_stored = column.type == ColumnType::kText && column.charset != "utf8mb4";
    const std::string expression =
        is_as_stored ? "CAST(" + name + " AS BINARY)" : ZonelessSelectExpression(column, is_mariadb);
    is_lossless = is_lossless && expression == name;
    expressions += (expressions.empty() ? "" : ", ") + expression;
  }
  return is_lossless ? query : fmt::format("SELECT {} FROM {}", expressions, AsDerivedTable(query));
}

}  // namespace

std::string AsDerivedTable(const std::string& query) { return fmt::format("({}\n) AS given", AsSubquery(query)); }

void AsUsersQuery(mysql::Connection& source, const std::function<void()>& read) {
  source.Query("SET time_zone = @@global.time_zone");
  source.Query("START TRANSACTION READ ONLY");
  read();
  source.Query("COMMIT");
  source.Query("SET time_zone = '+00:00'");
}

void KeepStoredCharsets(mysql::Connection& source, Table& result, const std::string& query) {
  for (Column& column : result.columns) {
    if (column.type != ColumnType::kText) continue;
    // An aggregate gives a row even of no rows.
    const std::string charset = source.QueryValue(fmt::format("SELECT CHARSET(MAX({})) FROM {} WHERE FALSE",
                                                              mysql::QuoteName(column.name), AsDerivedTable(query)));
    if (charset != "binary") column.charset = text::CanonicalName(charset);
  }
}

Table DescribeQuery(mysql::Connection& source, const TableName& name, const std::string& query) {
  source.Query("USE " + mysql::QuoteName(name.database));
  // Asked about a statement that writes, the server would complain of grants.
  std::string_view rest = query;
  const bool reads = IsOneOfWords(TakeLeadingWord(rest), {"select", "with", "table", "values", "show"});
  Table result{.name = name, .columns = reads ? source.Describe(query) : std::vector<Column>()};
  if (result.columns.empty()) {
    throw Error(ErrorCode::kSourceRefused, "only SELECT queries that give rows are taken", "write a SELECT");
  }
  // A join may give two columns one name.
  for (std::size_t place = 0; place < result.columns.size(); ++place) {
    std::string& column = result.columns[place].name;
    if (result.FindColumn(column) != place) column += fmt::format("_{}", place + 1);
  }
  return result;
}

void ReadQueryRows(mysql::Connection& source, const Table& result, const std::string& query,
                   const std::function<void(std::span<const Value>)>& visit) {
  std::vector<Value> row(result.columns.size());
  AsUsersQuery(source, [&] {
    source.Stream(LosslessQuery(result, query, source.is_mariadb()), [&](mysql::RowView fields) {
      if (fields.size() != row.size()) throw Error(ErrorCode::kSchemaMismatch, "the query's columns have changed");
      for (std::size_t at = 0; at < row.size(); ++at) {
        row[at] = fields[at].data() == nullptr ? Value::Null() : ParseField(result.columns[at].type, fields[at]);
      }
      visit(row);
    });
  });
}

}  // namespace binlogsync::snapshot
