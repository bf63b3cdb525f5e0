#include "cli/import/json_field.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/json/parser.hpp>
#include <boost/json/serialize.hpp>
#include <charconv>
#include <cmath>

#include "common/config/text_file.h"
#include "common/model/error.h"
#include "common/service/log.h"
#include "common/text/charset.h"

namespace binlogsync::datax {
namespace {

// As text, before any parsing, so a parameter may be a number, a list or a piece of SQL.
std::string WithParameters(std::string_view rest, const jobs::Parameters& parameters) {
  const auto is_of_name = [](unsigned char byte) { return std::isalnum(byte) != 0 || byte == '_'; };
  std::string text;
  for (std::size_t sign = 0; (sign = rest.find('$')) != std::string_view::npos;) {
    text += rest.substr(0, sign);
    rest.remove_prefix(sign);
    const bool has_brace = rest.starts_with("${");
    const std::string_view after = rest.substr(has_brace ? 2 : 1);
    const std::string name(after.begin(), std::ranges::find_if_not(after, is_of_name));
    const bool is_closed = has_brace && after.substr(name.size()).starts_with('}');
    const std::string_view written = rest.substr(0, name.size() + (is_closed ? 3 : has_brace ? 2 : 1));
    const auto found = parameters.find(name);
    const bool is_set = found != parameters.end() && !Trimmed(found->second).empty();
    if (!is_set && is_closed) log::Warning("{} has no value and stays as it is; pass -p \"-D{}=VALUE\"", written, name);
    text += is_set ? found->second : written;
    rest.remove_prefix(written.size());
  }
  return text.append(rest);
}

// Takes a string off `rest` and appends it as JSON has it. Line breaks in it follow it, which keeps lines' numbers.
void TakeLooseString(std::string_view& rest, std::string& json) {
  const char quote = rest[0];
  std::size_t breaks = 0;
  json += '"';
  for (rest.remove_prefix(1); !rest.empty() && rest[0] != quote; rest.remove_prefix(1)) {
    if (rest[0] == '\\' && rest.size() > 1) {
      rest.remove_prefix(1);
      (json += rest[0] == '\'' ? "" : "\\") += rest[0];
    } else if (rest[0] == '"' || static_cast<unsigned char>(rest[0]) < ' ') {
      json += fmt::format("\\u{:04x}", static_cast<int>(rest[0]));
      breaks += rest[0] == '\n' ? 1 : 0;
    } else {
      json += rest[0];
    }
  }
  rest.remove_prefix(rest.empty() ? 0 : 1);
  json.append("\"").append(breaks, '\n');
}

// DataX's parser also takes single quotes, and strings that span lines. Its templates are passed around with # remarks.
std::string AsStandardJson(std::string_view rest) {
  std::string json;
  while (!rest.empty()) {
    std::size_t size = 1;
    if (rest[0] == '"' || rest[0] == '\'') {
      TakeLooseString(rest, json);
      continue;
    }
    if (rest[0] == '#' || rest.starts_with("//")) {
      size = std::min(rest.find_first_of("\r\n"), rest.size());
    } else if (rest.starts_with("\u00A0") || rest.starts_with("\uFEFF") || rest.starts_with("\u3000")) {
      size = rest[0] == '\xC2' ? 2 : 3;  // Blanks that come with copying from a web page.
    } else if (rest.starts_with("/*")) {
      size = std::min(rest.find("*/", 2), rest.size() - 2) + 2;
      json.append(" ").append(std::ranges::count(rest.substr(0, size), '\n'), '\n');
    } else {
      json += rest[0];
    }
    rest.remove_prefix(size);
  }
  return json;
}

boost::json::value ParseJob(const std::string& json, const std::string& file) {
  boost::json::parse_options options;
  options.allow_trailing_commas = true;
  boost::json::parser parser({}, options);
  boost::json::error_code failure;
  // For some input that ends early, Boost 1.81 counts more than there was.
  const std::size_t taken = std::min(parser.write(json, failure), json.size());
  if (!failure) return parser.release();
  const std::string place = fmt::format("{}, line {}", file, std::ranges::count(json.substr(0, taken), '\n') + 1);
  if (text::ToUtf8("utf8mb4", json).replaced) {
    throw Error(ErrorCode::kConfig, place + ": holds bytes that are not UTF-8",
                "save the file as UTF-8; from GBK, iconv -f GBK -t UTF-8 does that");
  }
  const bool is_at_parameter = json.substr(taken).starts_with('$');
  throw Error(ErrorCode::kConfig, fmt::format("{}: not JSON ({})", place, failure.message()),
              is_at_parameter ? "give the parameter there a value with -p"
                              : "look there for a missing comma, quote or bracket, or one that is not ASCII");
}

}  // namespace

Field Field::ReadFile(const std::filesystem::path& file, const jobs::Parameters& parameters) {
  Field whole;
  whole.file_ = file.string();
  whole.value_ = std::make_shared<boost::json::value>(
      ParseJob(AsStandardJson(WithParameters(ReadTextFile(file), parameters)), whole.file_));
  return whole;
}

Field::operator bool() const {
  if (!value_ || value_->is_null()) return false;
  if (value_->is_string()) return !Trimmed(value_->get_string()).empty();
  if (value_->is_array()) return std::ranges::any_of(Items(), &Field::operator bool);
  return !value_->is_object() || !value_->get_object().empty();
}

const Field& Field::Required() const {
  if (!*this) Refuse("is missing");
  return *this;
}

Field Field::operator[](std::string_view key) const {
  if (*this && !value_->is_object()) Refuse("expected an object in braces");
  Field member = *this;
  member.path_ += (path_.empty() ? "" : ".") + std::string(key);
  const boost::json::value* found = *this ? value_->get_object().if_contains(key) : nullptr;
  member.value_ = found == nullptr ? nullptr : std::shared_ptr<const boost::json::value>(value_, found);
  return member;
}

void Field::AllowOnly(const std::vector<std::string_view>& keys) const {
  if (!*this) return;
  if (!value_->is_object()) Refuse("expected an object in braces");
  for (const auto& member : value_->get_object()) {
    const std::string_view key = member.key();
    if (std::ranges::count(keys, key) != 0 || !(*this)[key]) continue;
    (*this)[key].Refuse("is not supported", fmt::format("remove it; the fields here are {}", fmt::join(keys, ", ")));
  }
}

std::vector<Field> Field::Items() const {
  if (!value_ || value_->is_null()) return {};
  if (!value_->is_array()) return {*this};
  std::vector<Field> items;
  for (const boost::json::value& item : value_->get_array()) {
    Field& field = items.emplace_back(*this);
    field.value_ = {value_, &item};
    field.path_ += fmt::format("[{}]", items.size() - 1);
  }
  return items;
}

std::vector<std::string> Field::Texts() const {
  std::vector<std::string> texts;
  for (const Field& item : Items()) {
    if (item) texts.push_back(item.Word());
  }
  return texts;
}

std::string Field::Text(std::string_view otherwise) const {
  if (!value_ || value_->is_null()) return std::string(otherwise);
  if (value_->is_structured()) Refuse("expected a single value, found a list or an object");
  if (value_->is_double()) return fmt::to_string(value_->get_double());
  return value_->is_string() ? std::string(value_->get_string()) : boost::json::serialize(*value_);
}

std::string Field::Word() const { return *this ? std::string(Trimmed(Text())) : ""; }

std::optional<double> Field::Number() const {
  if (!*this) return std::nullopt;
  const std::string word = Word();
  double number = 0;
  const auto [end, failure] = std::from_chars(word.data(), word.data() + word.size(), number);
  if (failure != std::errc() || *end != '\0' || !std::isfinite(number)) Refuse("expected a number");
  return number;
}

std::optional<std::uint64_t> Field::Count() const {
  const std::optional<double> number = Number();
  if (!number) return std::nullopt;
  if (*number < 0 || *number != std::floor(*number)) Refuse("expected a whole number from 0");
  return static_cast<std::uint64_t>(std::min(*number, 1e18));
}

bool Field::Flag(bool otherwise) const { return *this ? Choice({"false", "true"}) == 1 : otherwise; }

std::size_t Field::Choice(const std::vector<std::string_view>& words) const {
  if (!*this) return 0;
  const auto found = std::ranges::find_if(words, [this](std::string_view word) { return SameName(word, Word()); });
  if (found == words.end()) Refuse(Word() + " is not supported", fmt::format("use {}", fmt::join(words, " or ")));
  return found - words.begin();
}

void Field::Refuse(std::string_view cause, const std::string& remedy) const {
  throw Error(ErrorCode::kConfig, fmt::format("{}: {}{}{}", file_, path_, path_.empty() ? "" : ": ", cause), remedy);
}

}  // namespace binlogsync::datax
