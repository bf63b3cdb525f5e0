#include "cli/jobs/table_sheet.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "common/config/setting.h"
#include "common/config/table_list.h"
#include "common/model/error.h"
#include "common/text/charset.h"

namespace binlogsync::jobs {
namespace {

constexpr std::array<std::string_view, 5> kSeparators{",", ";", "\t", "|", "\uFF0C"};
constexpr const char* kOwnerHeading = "owner|database|schema|table[ _-]?schema|库名|数据库|数据库名";
constexpr const char* kTableHeading = "table[ _-]?name|表名|表名称";

struct SheetRow {
  std::vector<std::string> cells;  // Trimmed. The last is not empty.
  TextLine line;

  [[nodiscard]] std::string Cell(std::size_t place) const { return place < cells.size() ? cells[place] : ""; }

  // Past the last cell if none has that form.
  [[nodiscard]] std::size_t Find(const char* form) const {
    return std::ranges::find_if(cells, [form](const std::string& cell) { return HasForm(cell, form); }) - cells.begin();
  }
  [[nodiscard]] bool Has(const char* form) const { return Find(form) < cells.size(); }
};

// Takes a cell in quotes off the head of `rest`.
std::string TakeQuotedCell(std::string_view& rest, const TextLine& line) {
  const char quote = rest.front();
  std::string cell;
  do {
    const std::size_t end = rest.find(quote, 1);
    if (end == std::string_view::npos) line.Refuse("a quote is not closed");
    cell += rest.substr(1, end);
    rest.remove_prefix(end + 1);
  } while (rest.starts_with(quote));
  cell.pop_back();
  return cell;
}

// Takes one row, and its line end, off the head of `rest`. The first separator in a row is that row's.
std::vector<std::string> TakeCells(std::string_view& rest, const TextLine& line) {
  std::vector<std::string> cells(1);
  std::span<const std::string_view> separators = kSeparators;
  while (!rest.empty() && rest.front() != '\r' && rest.front() != '\n') {
    const auto separator =
        std::ranges::find_if(separators, [&](std::string_view one) { return rest.starts_with(one); });
    const bool starts_word = Trimmed(cells.back()).empty() || cells.back().ends_with(' ');
    if (separator != separators.end()) {
      separators = {separator, 1};
      rest.remove_prefix(separator->size());
      cells.emplace_back();
    } else if (Trimmed(cells.back()).empty() && rest.find_first_of("\"`'") == 0) {
      cells.back() = TakeQuotedCell(rest, line);
    } else if (starts_word && IsRemark(rest) && !rest.starts_with(';')) {
      rest.remove_prefix(std::min(rest.find_first_of("\r\n"), rest.size()));
    } else {
      cells.back() += rest.front();
      rest.remove_prefix(1);
    }
  }
  rest.remove_prefix(rest.starts_with("\r\n") ? 2 : std::min<std::size_t>(rest.size(), 1));
  for (std::string& cell : cells) cell = std::string(Trimmed(cell));
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

std::vector<SheetRow> SplitIntoRows(std::string_view rest, const std::filesystem::path& path) {
  std::vector<SheetRow> rows;
  for (std::size_t number = 1; !rest.empty(); ++number) {
    SheetRow row{.line = {.place = fmt::format("{}, line {}", path.string(), number)}};
    if (Trimmed(rest).starts_with("```"))
      rest.remove_prefix(std::min(rest.find('\n'), rest.size()));  // Pasted Markdown.
    row.cells = TakeCells(rest, row.line);
    // Excel names the separator in such a line.
    if (!row.cells.empty() && row.cells != std::vector<std::string>{"sep="}) rows.push_back(std::move(row));
  }
  return rows;
}

TableName NameIn(const SheetRow& row, const SheetRow* heading) {
  TableName name;
  if (heading != nullptr) {
    name = {heading->Has(kOwnerHeading) ? row.Cell(heading->Find(kOwnerHeading)) : "",
            row.Cell(heading->Find(kTableHeading))};
  } else if (row.cells.size() <= 2) {
    name = {row.cells.size() == 2 ? row.cells.front() : "", row.cells.back()};
  }
  if (name.table.empty()) {
    row.line.Refuse("expected a table's name, or a database and a table's name",
                    "list one table on each line, or put the heading owner,table_name above the columns");
  }
  const std::size_t dot = name.table.find('.');
  if (!name.database.empty() || dot == std::string::npos) return name;
  // The cell's quotes were those of its first part.
  const std::string table = name.table.substr(dot + 1);
  const bool is_quoted = table.size() > 2 && table.starts_with('`') && table.ends_with('`');
  return {name.table.substr(0, dot), is_quoted ? table.substr(1, table.size() - 2) : table};
}

}  // namespace

std::vector<ListedSource> ReadTableSheet(const std::filesystem::path& path, const std::string& charset) {
  std::string contents = ReadTextFile(path);
  if (text::ToUtf8("utf8mb4", contents).replaced) {
    text::Converted converted = text::ToUtf8(charset, contents);
    if (converted.replaced) {
      throw Error(ErrorCode::kConfig, fmt::format("{} is neither UTF-8 nor {}", path.string(), charset),
                  "save it as UTF-8, or set copy.table_list_encoding");
    }
    contents = std::move(converted.text);
  }
  std::vector<ListedSource> listed;
  if (HasForm(contents, "(.*[\r\n])?[^#,;:\r\n]+:[ \t]*(select|with)[[:space:]].*")) {
    for (const TableListEntry& entry : ReadTableList(path)) {
      const bool is_renamed = entry.query.empty() && entry.table != entry.name;
      listed.push_back({{"", entry.name}, is_renamed ? "SELECT * FROM `" + entry.table + "`" : entry.query});
    }
    return listed;
  }
  const std::vector<SheetRow> rows = SplitIntoRows(contents, path);
  const auto is_heading = [&](const SheetRow& row) {
    return row.Has(kTableHeading) && (row.Has(kOwnerHeading) || &row == rows.data());
  };
  const auto heading = std::ranges::find_if(rows, is_heading);
  // What stands above a heading is a title.
  for (auto row = heading == rows.end() ? rows.begin() : heading; row != rows.end(); ++row) {
    if (is_heading(*row)) continue;
    const ListedSource source{NameIn(*row, heading == rows.end() ? nullptr : &*heading)};
    if (std::ranges::find(listed, source) == listed.end()) listed.push_back(source);
  }
  if (listed.empty()) throw Error(ErrorCode::kConfig, path.string() + " names no table", "list one on each line");
  return listed;
}

}  // namespace binlogsync::jobs
