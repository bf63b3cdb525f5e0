#include "cli/jobs/sql_words.h"

#include <algorithm>
#include <cctype>
#include <utility>

namespace binlogsync::jobs {
namespace {

bool IsOfWord(unsigned char byte) {
  return std::isalnum(byte) != 0 || byte == '_' || byte == '$' || byte == '@' || byte > 127;
}

void SkipTo(std::string_view& rest, std::size_t place) { rest.remove_prefix(std::min(place, rest.size())); }

// A versioned comment is code.
void SkipBlanks(std::string_view& rest) {
  for (;;) {
    SkipTo(rest, rest.find_first_not_of(" \t\r\n"));
    if (rest.starts_with("/*!") || rest.starts_with("/*M!")) {
      SkipTo(rest, rest.find_first_not_of("0123456789", rest.find('!') + 1));
    } else if (rest.starts_with("/*")) {
      SkipTo(rest, std::min(rest.find("*/", 2), rest.size()) + 2);
    } else if (rest.starts_with('#') || (rest.starts_with("--") && rest.find_first_of("0123456789(") != 2)) {
      SkipTo(rest, rest.find('\n'));
    } else {
      return;
    }
  }
}

// Takes a word, what is in quotes, or one mark off the head of `rest`.
std::string TakePart(std::string_view& rest) {
  const char first = rest.front();
  if (first != '\'' && first != '"' && first != '`') {
    std::string word(rest.begin(), IsOfWord(first) ? std::ranges::find_if_not(rest, IsOfWord) : rest.begin() + 1);
    SkipTo(rest, word.size());
    return word;
  }
  std::string text;
  std::size_t at = 1;
  for (; at < rest.size(); ++at) {
    const bool is_doubled = rest[at] == first && at + 1 < rest.size() && rest[at + 1] == first;
    if (rest[at] == first && !is_doubled) break;
    if (is_doubled || (rest[at] == '\\' && first != '`')) ++at;
    text += rest.substr(at, 1);
  }
  SkipTo(rest, at + 1);
  return text;
}

bool StartsName(std::string_view rest) {
  return rest.find_first_of("\"`") == 0 || (!rest.empty() && IsOfWord(rest.front()));
}

bool NamesTable(const SqlWord& word, const TableName& table) {
  return word.keyword == "@table" || (SameName(word.name.table, table.table) &&
                                      (word.name.database.empty() || SameName(word.name.database, table.database)));
}

}  // namespace

bool SqlWord::IsAmong(std::initializer_list<std::string_view> keywords) const {
  return std::ranges::count(keywords, keyword) != 0;
}

std::vector<SqlWord> SplitSql(std::string_view sql) {
  std::vector<SqlWord> words;
  for (SkipBlanks(sql); !sql.empty(); SkipBlanks(sql)) {
    SqlWord& word = words.emplace_back();
    const bool is_name = StartsName(sql);
    const bool is_bare = sql.find_first_of("'\"`") != 0;
    std::string part = TakePart(sql);
    if (is_bare) word.keyword = LowerName(part);
    if (!is_name) continue;
    word.name.table = std::move(part);
    for (SkipBlanks(sql); sql.starts_with('.'); SkipBlanks(sql)) {
      SkipTo(sql, 1);
      SkipBlanks(sql);
      if (StartsName(sql)) word = {"", {word.name.table, TakePart(sql)}};
    }
  }
  return words;
}

std::vector<TableName> TablesReadBy(std::string_view sql, const std::string& database) {
  std::vector<TableName> tables;
  std::vector<bool> in_from{false};  // For each depth of brackets.
  bool expects_table = false;
  for (const SqlWord& word : SplitSql(sql)) {
    const bool is_expected = std::exchange(expects_table, false);
    if (word.keyword == "(") {
      in_from.push_back(expects_table = is_expected);
    } else if (word.keyword == ")") {
      if (in_from.size() > 1) in_from.pop_back();
    } else if (word.IsAmong({"from", "join", "table"}) || (in_from.back() && word.IsAmong({",", "straight_join"}))) {
      in_from.back() = expects_table = true;
    } else if (word.IsAmong({"select", "with", "where", "group", "having", "order", "limit"})) {
      in_from.back() = false;
    } else if (is_expected && !word.name.table.empty()) {
      tables.push_back({word.name.database.empty() ? database : word.name.database, word.name.table});
    }
  }
  return tables;
}

bool DeletesFrom(std::string_view sql, const TableName& table) {
  bool starts_statement = true;
  bool is_among_targets = false;
  for (const SqlWord& word : SplitSql(sql)) {
    if (std::exchange(starts_statement, word.keyword == ";")) {
      is_among_targets = word.IsAmong({"delete", "truncate"});
    } else if (word.IsAmong({"where", "using", "join", "order", "returning"})) {
      is_among_targets = false;
    } else if (is_among_targets && NamesTable(word, table)) {
      return true;
    }
  }
  return false;
}

bool MayRemoveRows(std::string_view sql, const TableName& table) {
  const std::vector<SqlWord> words = SplitSql(sql);
  const auto has = [&words](std::initializer_list<std::string_view> keywords) {
    return std::ranges::any_of(words, [&](const SqlWord& word) { return word.IsAmong(keywords); });
  };
  return has({"call", "execute"}) ||
         (has({"delete", "truncate", "drop", "rename", "create"}) &&
          std::ranges::any_of(words, [&table](const SqlWord& word) { return NamesTable(word, table); }));
}

}  // namespace binlogsync::jobs
