#include "common/config/table_list.h"

#include <set>

#include "common/config/setting.h"
#include "common/model/error.h"

namespace binlogsync {
namespace {

std::string ListedName(const TextLine& line, std::string_view written) {
  const bool is_quoted = written.size() > 2 && written.front() == written.back() && written.find_first_of("\"'`") == 0;
  if (is_quoted) return line.Utf8(written.substr(1, written.size() - 2));
  if (written.empty() || written.find_first_of(" \t,;\"`") != std::string_view::npos) {
    line.Refuse("expected one table name, or `name : select ...`",
                "put each table on a line of its own, and an unusual name in backticks");
  }
  return line.Utf8(written);
}

TableListEntry ParseListLine(const TextLine& line) {
  const std::string_view text = line.text;
  // A colon in a trailing remark starts no query.
  const std::size_t colon = WithoutRemark(text).find(':');
  TableListEntry entry{.name = ListedName(line, WithoutRemark(text.substr(0, colon))), .line = line};
  std::string_view query = colon == std::string_view::npos ? "" : Trimmed(text.substr(colon + 1));
  while (query.ends_with(';')) query = Trimmed(query.substr(0, query.size() - 1));
  entry.is_query = !query.empty() && !IsRemark(query);
  if (!entry.is_query) {
    entry.table = entry.name;
  } else if (HasForm(std::string(query), "select +\\* +from +([a-z0-9_$]+|`[^` ]+`)")) {
    entry.table = ListedName(line, query.substr(query.rfind(' ') + 1));
  } else {
    entry.query = line.Utf8(query);
  }
  return entry;
}

}  // namespace

std::vector<TableListEntry> ReadTableList(const std::filesystem::path& path) {
  std::vector<TableListEntry> entries;
  std::set<std::vector<std::string>> seen;
  for (const TextLine& line : ReadLines(path)) {
    TableListEntry entry = ParseListLine(line);
    if (seen.insert({entry.name, entry.table, entry.query}).second) entries.push_back(std::move(entry));
  }
  if (entries.empty()) throw Error(ErrorCode::kConfig, path.string() + " names no table", "list one on each line");
  return entries;
}

}  // namespace binlogsync
