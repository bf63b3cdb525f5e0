#include "common/config/setting.h"

#include <fmt/format.h>
#include <regex.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <charconv>
#include <numeric>
#include <optional>
#include <set>
#include <sstream>

#include "common/config/odbc_string.h"
#include "common/config/urls.h"
#include "common/model/bytes.h"
#include "common/model/error.h"
#include "common/model/table.h"
#include "common/text/charset.h"

namespace binlogsync {
namespace {

// A slip in the layout can turn a URL into a key or into another key's value.
std::string Shown(const std::string& text) {
  return text.find_first_of(":@=") == std::string::npos ? text : "(not shown)";
}

std::size_t EditDistance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char character : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t place = 1; place < row.size(); ++place) {
      const std::size_t replaced = diagonal + (character == to[place - 1] ? 0 : 1);
      diagonal = std::exchange(row[place], std::min({replaced, row[place] + 1, row[place - 1] + 1}));
    }
  }
  return row.back();
}

std::string_view Nearest(const std::string& word, const std::vector<std::string_view>& known) {
  const std::string lower = LowerName(word);
  return std::ranges::min(known, {}, [&](std::string_view candidate) {
    const bool is_part = candidate.find(lower) != std::string::npos || lower.find(candidate) != std::string::npos;
    return std::pair(!is_part, EditDistance(lower, candidate));
  });
}

std::optional<std::uint64_t> ParseSize(std::string_view text) {
  double number = 0;
  const auto [rest, failure] = std::from_chars(text.begin(), text.end(), number, std::chars_format::fixed);
  const std::string unit = LowerName({rest, text.end()});
  if (failure != std::errc() || !HasForm(unit, " *(b|[kmgt](i?b)?)?")) return std::nullopt;
  const std::size_t prefix = unit.find_first_of("kmgt");
  const std::size_t power = prefix == std::string::npos ? 0 : std::string_view("kmgt").find(unit[prefix]) + 1;
  const double bytes = number * static_cast<double>(std::uint64_t{1} << (10 * power));
  if (bytes >= 0 && bytes < 1e19) return static_cast<std::uint64_t>(bytes);
  return std::nullopt;
}

// yaml-cpp takes a stray comma for an empty document and leaves it unread, so LoadAll would fill the memory.
class StallCheck final : public YAML::EventHandler {
 public:
  static void Run(const std::string& yaml) {
    std::istringstream text(yaml);
    YAML::Parser parser(text);
    for (StallCheck check; parser.HandleNextDocument(check);) {
    }
  }

  void OnDocumentStart(const YAML::Mark& mark) override {
    if (std::exchange(last_start_, mark.pos) == mark.pos) throw YAML::ParserException(mark, "a stray character");
  }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark&, YAML::anchor_t) override {}
  void OnAlias(const YAML::Mark&, YAML::anchor_t) override {}
  void OnScalar(const YAML::Mark&, const std::string&, YAML::anchor_t, const std::string&) override {}
  void OnSequenceStart(const YAML::Mark&, const std::string&, YAML::anchor_t, YAML::EmitterStyle::value) override {}
  void OnSequenceEnd() override {}
  void OnMapStart(const YAML::Mark&, const std::string&, YAML::anchor_t, YAML::EmitterStyle::value) override {}
  void OnMapEnd() override {}

 private:
  int last_start_ = -1;
};

std::string Verbatim(std::string_view text) { return std::string(text); }

// A variable's value passes the parser of ODBC strings in this form, so that it stays one value whatever it holds.
constexpr char kMask = '\0';
std::string Masked(std::string_view text) { return kMask + ToHex(text) + kMask; }

std::string UnmaskedOdbcUrl(std::string_view url) {
  OdbcString parsed(url.substr(kOdbcScheme.size()));
  for (OdbcString::Attribute& attribute : parsed.attributes()) {
    std::string& value = attribute.value;
    for (std::size_t start = 0; (start = value.find(kMask)) != std::string::npos;) {
      const std::size_t end = value.find(kMask, start + 1);
      value.replace(start, end + 1 - start, FromHex(value.substr(start + 1, end - start - 1)));
    }
  }
  return std::string(kOdbcScheme) + parsed.ToString();
}

}  // namespace

bool HasForm(const std::string& text, const std::string& expression) {
  regex_t compiled;
  if (regcomp(&compiled, fmt::format("^({})$", expression).c_str(), REG_EXTENDED | REG_ICASE | REG_NOSUB) != 0) {
    throw std::logic_error("malformed expression " + expression);
  }
  const bool matches = regexec(&compiled, text.c_str(), 0, nullptr, 0) == 0;
  regfree(&compiled);
  return matches && text.find('\0') == std::string::npos;
}

Setting::Setting(const YAML::Node& node, std::filesystem::path file)
    : node_(std::make_shared<YAML::Node>(node)), file_(std::move(file)) {}

Setting Setting::Parse(const std::string& yaml, const std::filesystem::path& file, Variables variables) {
  Setting whole(YAML::Node(), file);
  whole.variables_ = std::make_shared<Variables>(std::move(variables));
  std::vector<YAML::Node> documents;
  try {
    StallCheck::Run(yaml);
    documents = YAML::LoadAll(yaml);
  } catch (const YAML::Exception& error) {
    // What follows a colon in the library's message is a piece of the file.
    whole.Child({}, error.mark.line + 1)
        .Refuse("not valid YAML: " + error.msg.substr(0, error.msg.find(':')),
                "indent with spaces, and put a value that starts with * or holds ': ' in single quotes");
  }
  std::erase_if(documents, [](const YAML::Node& document) { return document.IsNull(); });
  if (documents.size() > 1) {
    whole.Child({}, documents[1].Mark().line + 1).Refuse("a second YAML document", "remove the --- line above it");
  }
  return documents.empty() ? whole : whole.Child(documents.front(), 0);
}

Setting Setting::Child(const YAML::Node& node, int line) const {
  Setting child = *this;
  child.node_ = std::make_shared<YAML::Node>(node);
  child.line_ = line;
  return child;
}

void Setting::Refuse(std::string_view cause, const std::string& remedy) const {
  const std::string line = line_ > 0 ? fmt::format(", line {}", line_) : "";
  const std::string key = key_path_.empty() ? "" : key_path_ + ": ";
  throw Error(ErrorCode::kConfig, fmt::format("{}{}: {}{}", file_.string(), line, key, cause), remedy);
}

void Setting::RefuseValue(std::string_view expected, const std::string& remedy) const {
  Refuse(fmt::format("expected {}, found '{}'", expected, Shown(Written())), remedy);
}

void Setting::RefuseKey(const std::vector<std::string_view>& known) const {
  Refuse(fmt::format("unknown key; the nearest valid one is '{}'", Nearest(key_, known)),
         fmt::format("use one of {}", fmt::join(known, ", ")));
}

bool Setting::is_mapping() const { return node_->IsMap(); }

std::string Setting::Written() const {
  if (node_->IsNull()) Refuse("has no value", "give it one, or remove the line");
  if (!node_->IsScalar()) Refuse("expected a single value, found a list or a mapping");
  // A name in another encoding would match nothing, and what it was to leave out would be copied.
  if (text::ToUtf8("utf8mb4", node_->Scalar()).replaced)
    Refuse("holds bytes that are not UTF-8", "save the file as UTF-8");
  return node_->Scalar();
}

std::string Setting::Expanded(std::string_view text, std::string (*encode)(std::string_view)) const {
  std::string expanded;
  for (std::size_t start = 0; (start = text.find("${")) != std::string_view::npos;) {
    if (start > 0 && text[start - 1] == '$') {
      expanded.append(text.substr(0, start)).push_back('{');
      text.remove_prefix(start + 2);
      continue;
    }
    const std::size_t end = text.find('}', start);
    const std::string name(text.substr(start + 2, end - start - 2));
    if (end == std::string_view::npos || !HasForm(name, "[a-z_][a-z0-9_]*")) {
      Refuse("malformed ${...}", "write ${NAME} for an environment variable, or $${ for the two characters");
    }
    const char* value = variables_->contains(name) ? variables_->at(name).c_str() : std::getenv(name.c_str());
    if (value == nullptr) Refuse(fmt::format("the environment variable {} is not set", name), "export it");
    expanded.append(text.substr(0, start)).append(encode(value));
    text.remove_prefix(end + 1);
  }
  return expanded.append(text);
}

std::string Setting::Text() const {
  std::string text = Expanded(Written(), Verbatim);
  if (text.empty()) Refuse("is empty", "give it a value, or remove the line");
  if (text.find('\0') != std::string::npos) Refuse("holds a NUL character");
  return text;
}

std::string Setting::Url() const {
  const std::string written = Written();
  const std::string_view url = written;
  if (url.starts_with(kOdbcScheme)) {
    if (url.find(kMask) != std::string_view::npos) Refuse("holds a NUL character");
    const std::string masked = Expanded(url, Masked);
    try {
      return UnmaskedOdbcUrl(masked);
    } catch (const Error& error) {
      Refuse(error.what(), error.remedy());
    }
  }
  const std::string_view password = FindPassword(url);
  if (password.empty()) return Text();
  const auto start = static_cast<std::size_t>(password.data() - url.data());
  return Expanded(url.substr(0, start), Verbatim) + Expanded(password, EscapePassword) +
         Expanded(url.substr(start + password.size()), Verbatim);
}

bool Setting::Flag() const {
  bool flag = false;
  if (!YAML::convert<bool>::decode(YAML::Node(Text()), flag)) RefuseValue("true or false");
  return flag;
}

std::uint64_t Setting::Number(std::uint64_t least, std::uint64_t most) const {
  const std::string text = Text();
  const std::string_view digits = text;
  std::uint64_t number = 0;
  const auto [rest, failure] = std::from_chars(digits.begin(), digits.end(), number);
  if (failure != std::errc() || rest != digits.end() || number < least || number > most) {
    RefuseValue(fmt::format("a whole number from {} to {}", least, most));
  }
  return number;
}

std::uint64_t Setting::Bytes(std::string_view least, std::string_view most) const {
  const std::optional<std::uint64_t> bytes = ParseSize(Text());
  if (!bytes || bytes < ParseSize(least) || bytes > ParseSize(most)) {
    RefuseValue(fmt::format("a size from {} to {}", least, most));
  }
  return *bytes;
}

std::chrono::milliseconds Setting::Duration() const {
  const std::string text = Text();
  if (HasForm(text, "0|[0-9]{1,8} ?(ms|s|min)")) {
    const std::int64_t unit = HasForm(text, ".*ms") ? 1 : HasForm(text, ".*min") ? 60'000 : 1000;
    const std::chrono::milliseconds duration(std::stoll(text) * unit);
    if (duration <= std::chrono::hours(24)) return duration;
  }
  RefuseValue("a time of up to a day, such as 500ms, 2s or 5min");
}

std::filesystem::path Setting::Path() const {
  const std::string text = Text();
  if (text.starts_with('~')) RefuseValue("a path", "write ${HOME} in place of ~");
  return std::filesystem::absolute(file_.parent_path() / text).lexically_normal();
}

std::vector<Setting> Setting::Items() const {
  if (node_->IsMap()) Refuse("expected a list, found a mapping");
  if (node_->IsScalar()) return {*this};
  std::vector<Setting> items;
  for (const YAML::Node& item : *node_) items.push_back(Child(item, item.Mark().line + 1));
  return items;
}

std::vector<std::string> Setting::List() const {
  // Taken as one name, `a, b` would match nothing, and a table or column meant to be left out would be copied.
  if (node_->IsScalar() && Text().find(',') != std::string::npos) RefuseValue("a list", "put it in brackets: [a, b]");
  std::vector<std::string> texts;
  for (const Setting& item : Items()) texts.push_back(item.Text());
  return texts;
}

std::size_t Setting::Choice(const std::vector<std::string_view>& words) const {
  // YAML takes a bare `null` for no value.
  const bool may_be_null = std::ranges::find(words, "null") != words.end();
  const std::string word = may_be_null && node_->IsNull() ? "null" : LowerName(Text());
  const auto found = std::ranges::find(words, word);
  if (found == words.end()) RefuseValue(fmt::format("one of {}", fmt::join(words, ", ")));
  return static_cast<std::size_t>(found - words.begin());
}

std::vector<Setting> Setting::Entries() const {
  if (node_->IsNull()) return {};
  if (!node_->IsMap()) Refuse("expected keys with values", "write each as `key: value` on an indented line of its own");
  std::vector<Setting> entries;
  std::set<std::string> seen;
  for (const auto& pair : *node_) {
    const int line = pair.first.Mark().line + 1;
    if (!pair.first.IsScalar()) Child({}, line).Refuse("a key must be a name", "put it in quotes");
    Setting entry = Child(pair.second, line);
    entry.key_ = Child(pair.first, line).Written();
    entry.key_path_ += (key_path_.empty() ? "" : ".") + Shown(entry.key_);
    if (!seen.insert(entry.key_).second) entry.Refuse("is given twice", "merge the two");
    entries.push_back(std::move(entry));
  }
  return entries;
}

void Setting::Read(const KeyReaders& readers) const {
  std::vector<std::string_view> known;
  for (const auto& [key, reader] : readers) known.push_back(key);
  for (const Setting& entry : Entries()) {
    const auto found = std::ranges::find(known, entry.key());
    if (found == known.end()) entry.RefuseKey(known);
    readers[static_cast<std::size_t>(found - known.begin())].second(entry);
  }
}

}  // namespace binlogsync
