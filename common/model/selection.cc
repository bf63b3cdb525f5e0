#include "common/model/selection.h"

#include <algorithm>
#include <array>
#include <bit>

namespace binlogsync {
namespace {

constexpr std::array<std::string_view, 4> kServerDatabases{"information_schema", "mysql", "performance_schema", "sys"};

// Removes and returns the first UTF-8 character of `text`, which is not empty.
std::string_view TakeCharacter(std::string_view& text) {
  const std::string_view character = text.substr(0, std::max(std::countl_one(static_cast<unsigned char>(text[0])), 1));
  text.remove_prefix(character.size());
  return character;
}

// fnmatch would give `[` and `\` a meaning, and match bytes or characters depending on the process's locale.
bool MatchesPattern(std::string_view pattern, std::string_view name, bool ignore_case) {
  // Where to try again, one character later, when what follows the latest `*` does not match.
  std::optional<std::string_view> after_star;
  std::string_view unmatched;
  while (!name.empty()) {
    if (pattern.starts_with('*')) {
      pattern.remove_prefix(1);
      after_star = pattern;
      unmatched = name;
      continue;
    }
    if (!pattern.empty()) {
      const std::string_view wanted = TakeCharacter(pattern);
      const std::string_view found = TakeCharacter(name);
      if (wanted == "?" || wanted == found || (ignore_case && SameName(wanted, found))) continue;
    }
    if (!after_star) return false;
    TakeCharacter(unmatched);
    pattern = *after_star;
    name = unmatched;
  }
  return pattern.find_first_not_of('*') == std::string_view::npos;
}

bool MatchesTable(std::string_view pattern, const TableName& name, bool ignore_case) {
  // Names may hold dots themselves, so any dot of the pattern may be the one after the database.
  for (auto dot = pattern.find('.'); dot != std::string_view::npos; dot = pattern.find('.', dot + 1)) {
    if (MatchesPattern(pattern.substr(0, dot), name.database, ignore_case) &&
        MatchesPattern(pattern.substr(dot + 1), name.table, ignore_case)) {
      return true;
    }
  }
  return MatchesPattern(pattern, name.table, ignore_case);
}

}  // namespace

bool Selection::ContainsDatabase(std::string_view database) const {
  const bool is_servers_own = std::ranges::find(kServerDatabases, database) != kServerDatabases.end();
  return std::ranges::any_of(databases, [&](const std::string& pattern) {
    const bool has_wildcard = pattern.find_first_of("*?") != std::string::npos;
    return !(is_servers_own && has_wildcard) && MatchesPattern(pattern, database, ignore_case);
  });
}

bool Selection::Contains(const TableName& name) const {
  const auto matches = [&](const std::string& pattern) { return MatchesTable(pattern, name, ignore_case); };
  return ContainsDatabase(name.database) && (include.empty() || std::ranges::any_of(include, matches)) &&
         std::ranges::none_of(exclude, matches);
}

}  // namespace binlogsync
