#include "common/config/ini_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "common/config/setting.h"
#include "common/model/error.h"
#include "common/model/table.h"
#include "common/service/log.h"

namespace binlogsync {
namespace {

// Editors pair curly quotes as they please.
using QuoteKind = std::array<std::string_view, 3>;
constexpr QuoteKind kDoubleQuotes{"\"", "\u201C", "\u201D"};
constexpr QuoteKind kSingleQuotes{"'", "\u2018", "\u2019"};

// The bytes of the quote that `text` starts with; zero if there is none.
std::size_t LeadingQuote(std::string_view text, const QuoteKind& kind) {
  const auto* found = std::ranges::find_if(kind, [text](std::string_view quote) { return text.starts_with(quote); });
  return found == kind.end() ? 0 : found->size();
}

std::string Unquoted(const TextLine& line, std::string_view rest, const QuoteKind& kind) {
  std::string value;
  for (rest.remove_prefix(LeadingQuote(rest, kind)); !rest.empty(); rest.remove_prefix(1)) {
    if (const std::size_t quote = LeadingQuote(rest, kind); quote > 0) {
      const std::string_view after = Trimmed(rest.substr(quote));
      if (after.empty() || IsRemark(after)) return value;
      if (rest.front() == '"')
        line.Refuse("text follows the closing quote", "write \\\" for a quote, or ; before a remark");
    }
    if (rest.front() != '\\' || rest.size() == 1) {
      value += rest.front();
      continue;
    }
    rest.remove_prefix(1);
    const std::size_t control = std::string_view("nrt").find(rest.front());
    value += control == std::string_view::npos ? rest.front() : "\n\r\t"[control];
  }
  line.Refuse("the value has no closing quote", "add it, and write \\\\ for a backslash");
}

std::string IniValue(const TextLine& line, const std::string& key, std::string_view written) {
  if (LeadingQuote(written, kDoubleQuotes) > 0) return Unquoted(line, written, kDoubleQuotes);
  const bool has_single_quote = LeadingQuote(written, kSingleQuotes) > 0;
  if (key == "password") {
    if (!has_single_quote && WithoutRemark(written) == written) return std::string(written);
    line.Refuse("it is not clear which characters belong to the password", "put it in double quotes");
  }
  if (has_single_quote) return Unquoted(line, written, kSingleQuotes);
  return IsRemark(written) ? "" : std::string(WithoutRemark(written));
}

}  // namespace

IniFile::IniFile(std::filesystem::path path, const KnownKeys& known) : path_(std::move(path)) {
  auto section = known.end();
  for (const TextLine& line : ReadLines(path_)) {
    if (line.text.starts_with('[')) {
      const std::size_t end = line.text.find(']');
      if (end == std::string::npos) line.Refuse("the section's name has no closing ]");
      section = known.find(LowerName(Trimmed(line.text.substr(1, end - 1))));
      if (section == known.end()) log::Warning("{}: the section is unknown, and is passed over", line.place);
    } else if (section != known.end()) {
      Add(section->first, section->second, line);
    }
  }
}

void IniFile::Add(const std::string& section, const std::set<std::string>& keys, const TextLine& line) {
  const std::string_view text = line.text;
  const std::string_view word = text.substr(0, std::ranges::find_if(text, [](unsigned char each) {
                                                 return each != '_' && std::isalnum(each) == 0;
                                               }) - text.begin());
  const std::string key = LowerName(word);
  const std::string_view rest = Trimmed(text.substr(word.size()));
  if (!keys.contains(key)) {
    if (text.find('=') != std::string_view::npos) {
      log::Warning("{}: [{}] has no such key, so the line is passed over", line.place, section);
    }
    return;
  }
  if (!rest.starts_with('=')) line.Refuse(fmt::format("expected = after {}", key));
  const std::string value = line.Utf8(IniValue(line, key, Trimmed(rest.substr(1))));
  const auto [entry, is_first] = entries_.try_emplace({section, key}, Entry{value, line});
  if (!is_first && entry->second.value != value) {
    log::Warning("{}: {} is given twice; the first value counts", line.place, key);
  }
}

const IniFile::Entry* IniFile::Find(const std::string& section, const std::string& key) const {
  const auto found = entries_.find({section, key});
  return found == entries_.end() || found->second.value.empty() ? nullptr : &found->second;
}

const IniFile::Entry& IniFile::Require(const std::string& section, const std::string& key) const {
  if (const Entry* entry = Find(section, key)) return *entry;
  throw Error(ErrorCode::kConfig, fmt::format("{}: {} is missing under [{}]", path_.string(), key, section),
              fmt::format("add a line {} = \"...\" there", key));
}

}  // namespace binlogsync
