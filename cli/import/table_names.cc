#include "cli/import/table_names.h"

#include <fmt/core.h>

#include "common/config/setting.h"
#include "common/config/text_file.h"

namespace binlogsync::datax {
namespace {

constexpr unsigned long kMostTablesInRange = 100'000;

// The parts of a name with dots. Empty if it is anything else.
std::vector<std::string> NameParts(std::string_view written, TargetKind server) {
  std::vector<std::string> parts(1);
  char quote = 0;
  for (std::size_t at = 0; at < written.size(); ++at) {
    const auto byte = static_cast<unsigned char>(written[at]);
    if (quote != 0 && written[at] == quote && !written.substr(at + 1).starts_with(quote)) {
      quote = 0;
    } else if (quote != 0) {
      parts.back() += written[at];
      at += written[at] == quote ? 1 : 0;
    } else if (byte == '"' || (byte == '`' && server == TargetKind::kMysql)) {
      quote = written[at];
    } else if (byte == '.') {
      parts.emplace_back();
    } else if (std::isalnum(byte) != 0 || byte == '_' || byte == '$' || byte >= 0x80) {
      parts.back() += static_cast<char>(server == TargetKind::kPostgres ? std::tolower(byte) : byte);
    } else {
      return {};
    }
  }
  return quote == 0 && std::ranges::count(parts, "") == 0 ? parts : std::vector<std::string>();
}

// A first number that starts with 0 gives all its width.
std::vector<std::string> Expanded(const std::string& written, const Field& list) {
  if (!HasForm(written, R"([^[`"]+\[[0-9]{1,9}-[0-9]{1,9}].*)")) return {written};
  const std::size_t open = written.find('[');
  const std::size_t dash = written.find('-', open);
  const std::size_t close = written.find(']', open);
  std::string first = written.substr(open + 1, dash - open - 1);
  std::string last = written.substr(dash + 1, close - dash - 1);
  if (std::stoul(first) > std::stoul(last)) std::swap(first, last);
  if (std::stoul(last) - std::stoul(first) >= kMostTablesInRange) list.Refuse(written + " stands for too many tables");
  std::vector<std::string> names;
  for (auto number = std::stoul(first); number <= std::stoul(last); ++number) {
    names.push_back(
        fmt::format("{}{:0{}}{}", written.substr(0, open), number, first.size(), written.substr(close + 1)));
  }
  return names;
}

}  // namespace

std::vector<std::string> SplitAtCommas(const std::vector<std::string>& items) {
  std::vector<std::string> pieces;
  for (const std::string_view item : items) {
    std::size_t start = 0;
    int depth = 0;
    char quote = 0;
    for (std::size_t at = 0; at < item.size(); ++at) {
      if (quote != 0) {
        if (item[at] == quote) quote = 0;
        if (item[at] == '\\' && quote == '\'') ++at;
      } else if (item[at] == '\'' || item[at] == '"' || item[at] == '`') {
        quote = item[at];
      } else if (item[at] == '(' || item[at] == ')') {
        depth += item[at] == '(' ? 1 : -1;
      } else if (item[at] == ',' && depth == 0) {
        pieces.emplace_back(Trimmed(item.substr(start, at - start)));
        start = at + 1;
      }
    }
    pieces.emplace_back(Trimmed(item.substr(start)));
  }
  return pieces;
}

std::vector<WrittenTable> ReadTableNames(const Field& list, TargetKind server) {
  std::vector<WrittenTable> tables;
  for (const std::string& item : SplitAtCommas(list.Required().Texts())) {
    for (const std::string& written : Expanded(item, list)) {
      const std::vector<std::string> parts = NameParts(written, server);
      if (parts.empty() || parts.size() > 2)
        list.Refuse(written + " is not a table's name", "a query belongs in querySql");
      tables.push_back({written, {parts.size() == 2 ? parts[0] : "", parts.back()}});
    }
  }
  return tables;
}

std::vector<std::string> ReadColumnNames(const Field& list, TargetKind server) {
  std::vector<std::string> names = SplitAtCommas(list.Required().Texts());
  if (names == std::vector<std::string>{"*"}) return names;
  for (std::string& name : names) {
    const std::vector<std::string> parts = NameParts(name, server);
    if (parts.size() != 1) list.Refuse(name + " is not a column's name", "expressions belong in the reader");
    name = parts[0];
  }
  return names;
}

}  // namespace binlogsync::datax
