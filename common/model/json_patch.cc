#include "common/model/json_patch.h"

#include <algorithm>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <charconv>
#include <optional>
#include <vector>

#include "common/model/error.h"

// Edits splice the document's text, so all that they do not touch stays as it was written. A parser that builds a
// tree would round the numbers.
namespace binlogsync {
namespace {

constexpr std::string_view kJsonSpace = " \t\r\n";

[[noreturn]] void ThrowBadPatch(std::string_view cause) {
  throw Error(ErrorCode::kCorruptData, "a partial JSON update " + std::string(cause), "copy the table again");
}

// The place after the string that opens at `at`.
std::size_t StringEnd(std::string_view text, std::size_t at) {
  for (++at; at < text.size(); at += text[at] == '\\' ? 2 : 1) {
    if (text[at] == '"') return at + 1;
  }
  ThrowBadPatch("meets a string with no end");
}

std::string Unquoted(std::string_view quoted) {
  if (quoted.find('\\') == std::string_view::npos) return std::string(quoted.substr(1, quoted.size() - 2));
  boost::json::error_code error;
  const boost::json::value parsed = boost::json::parse(quoted, error);
  if (error) ThrowBadPatch("meets a malformed string");
  return std::string(parsed.get_string());
}

// One step of a path: a member's name, or else a place in an array.
struct PathLeg {
  std::optional<std::string> name;
  std::size_t index = 0;
  bool from_last = false;
};

PathLeg TakeArrayLeg(std::string_view& path) {
  const std::size_t close = path.find(']');
  if (close == std::string_view::npos) ThrowBadPatch("has a malformed path");
  std::string inside(path.substr(1, close - 1));
  path.remove_prefix(close + 1);
  std::erase(inside, ' ');
  PathLeg leg{.from_last = inside.starts_with("last")};
  if (inside == "last") return leg;
  const std::string_view digits = std::string_view(inside).substr(inside.starts_with("last-") ? 5 : 0);
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), leg.index);
  if (error != std::errc() || end != digits.end()) ThrowBadPatch("has a malformed path");
  return leg;
}

std::vector<PathLeg> ParsePath(std::string_view path) {
  if (!path.starts_with('$')) ThrowBadPatch("has a malformed path");
  std::vector<PathLeg> legs;
  for (path.remove_prefix(1); !path.empty();) {
    if (path[0] == '[') {
      legs.push_back(TakeArrayLeg(path));
      continue;
    }
    if (path[0] != '.' || path.size() == 1) ThrowBadPatch("has a malformed path");
    const bool quoted = path[1] == '"';
    const std::size_t end = quoted ? StringEnd(path, 1) : std::min(path.find_first_of(".[", 1), path.size());
    const std::string_view name = path.substr(1, end - 1);
    legs.push_back({quoted ? Unquoted(name) : std::string(name)});
    path.remove_prefix(end);
  }
  return legs;
}

// An element of an array or a member of an object, as places in the document.
struct JsonItem {
  std::size_t start = 0;
  std::size_t value = 0;  // After `start` if there is a name.
  std::size_t end = 0;
};

class JsonEditor {
 public:
  explicit JsonEditor(std::string_view document) : text_(document) {}

  std::string TakeText() { return std::move(text_); }

  void Apply(JsonEdit edit, const std::vector<PathLeg>& legs, std::string_view json) {
    JsonItem item{.value = SkipSpace(0), .end = text_.size()};
    const std::size_t existing_legs = legs.size() - (edit == JsonEdit::kReplace || legs.empty() ? 0 : 1);
    for (std::size_t at = 0; at < existing_legs; ++at) {
      // To MySQL a value that is not an array is its own element 0.
      if (!legs[at].name && legs[at].index == 0 && text_[item.value] != '[') continue;
      const std::vector<JsonItem> items = ItemsOf(item.value, legs[at]);
      item = items[FindExisting(items, legs[at])];
    }
    if (edit == JsonEdit::kReplace) {
      text_.replace(item.value, item.end - item.value, json);
    } else if (legs.empty() || edit > JsonEdit::kRemove) {
      ThrowBadPatch("is of an unknown kind");
    } else if (edit == JsonEdit::kInsert) {
      Insert(item.value, legs.back(), json);
    } else {
      Remove(item.value, legs.back());
    }
  }

 private:
  [[nodiscard]] std::size_t SkipSpace(std::size_t at) const {
    at = text_.find_first_not_of(kJsonSpace, at);
    if (at == std::string::npos) ThrowBadPatch("meets a document that ends early");
    return at;
  }

  [[nodiscard]] std::size_t ValueEnd(std::size_t at) const {
    if (text_[at] == '"') return StringEnd(text_, at);
    if (text_[at] != '[' && text_[at] != '{') return std::min(text_.find_first_of(",]} \t\r\n", at), text_.size());
    for (std::size_t depth = 0; at < text_.size();) {
      const char mark = text_[at];
      at = mark == '"' ? StringEnd(text_, at) : at + 1;
      if (mark == '[' || mark == '{') ++depth;
      if ((mark == ']' || mark == '}') && --depth == 0) return at;
    }
    ThrowBadPatch("meets a document that ends early");
  }

  // Of the container that opens at `open`, which must be of the kind that `leg` steps into.
  [[nodiscard]] std::vector<JsonItem> ItemsOf(std::size_t open, const PathLeg& leg) const {
    if (text_[open] != (leg.name ? '{' : '[')) ThrowBadPatch("names a place that the document lacks");
    std::vector<JsonItem> items;
    for (std::size_t at = SkipSpace(open + 1); text_[at] != (leg.name ? '}' : ']');) {
      JsonItem item{at, at};
      if (leg.name) item.value = SkipSpace(SkipSpace(StringEnd(text_, at)) + 1);
      item.end = ValueEnd(item.value);
      if (item.end == item.value) ThrowBadPatch("meets a malformed document");
      items.push_back(item);
      at = SkipSpace(item.end);
      if (text_[at] == ',') at = SkipSpace(at + 1);
    }
    return items;
  }

  [[nodiscard]] std::string NameOf(const JsonItem& item) const {
    return Unquoted(std::string_view(text_).substr(item.start, StringEnd(text_, item.start) - item.start));
  }

  // The size of `items` if there is no such item.
  [[nodiscard]] std::size_t Find(const std::vector<JsonItem>& items, const PathLeg& leg) const {
    if (leg.name) {
      return std::ranges::find(items, *leg.name, [this](const JsonItem& item) { return NameOf(item); }) - items.begin();
    }
    if (leg.index >= items.size()) return items.size();
    return leg.from_last ? items.size() - 1 - leg.index : leg.index;
  }

  [[nodiscard]] std::size_t FindExisting(const std::vector<JsonItem>& items, const PathLeg& leg) const {
    std::size_t place = Find(items, leg);
    if (place == items.size() && leg.name) {
      // A document that was read back from jsonb has U+FFFD for each NUL.
      std::string name;
      for (const char byte : *leg.name) name += byte == '\0' ? "\uFFFD" : std::string(1, byte);
      place = Find(items, {name});
    }
    if (place == items.size()) ThrowBadPatch("names a place that the document lacks");
    return place;
  }

  void Insert(std::size_t open, const PathLeg& leg, std::string_view json) {
    const std::vector<JsonItem> items = ItemsOf(open, leg);
    std::size_t place = Find(items, leg);
    std::string added(json);
    if (leg.name) {
      if (place != items.size()) ThrowBadPatch("adds a member that the document has");
      // MySQL and jsonb both order members by the length of their names, and then by their bytes.
      const auto comes_first = [&](const JsonItem& item) {
        const std::string name = NameOf(item);
        return std::pair(name.size(), name) < std::pair(leg.name->size(), *leg.name);
      };
      place = std::ranges::find_if_not(items, comes_first) - items.begin();
      added = boost::json::serialize(boost::json::string_view(*leg.name)) + ": " + added;
    } else if (leg.from_last && place == items.size()) {
      place = 0;
    }
    if (place < items.size()) {
      text_.insert(items[place].start, added + ", ");
    } else if (items.empty()) {
      text_.insert(open + 1, added);
    } else {
      text_.insert(items.back().end, ", " + added);
    }
  }

  void Remove(std::size_t open, const PathLeg& leg) {
    const std::vector<JsonItem> items = ItemsOf(open, leg);
    const std::size_t place = FindExisting(items, leg);
    // One of the commas beside the item goes with it.
    const std::size_t start = place > 0 ? items[place - 1].end : items[0].start;
    const std::size_t end = place == 0 && items.size() > 1 ? items[1].start : items[place].end;
    text_.erase(start, end - start);
  }

  std::string text_;
};

}  // namespace

std::string ApplyJsonPatch(std::string_view document, std::string_view patch) {
  JsonEditor editor(document);
  for (Cursor in(patch); !in.empty();) {
    const auto edit = static_cast<JsonEdit>(in.Byte());
    const std::vector<PathLeg> legs = ParsePath(in.Sized());
    editor.Apply(edit, legs, in.Sized());
  }
  return editor.TakeText();
}

}  // namespace binlogsync
