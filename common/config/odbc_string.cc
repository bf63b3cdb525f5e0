#include "common/config/odbc_string.h"

#include <strings.h>

#include <algorithm>

#include "common/config/setting.h"
#include "common/model/error.h"
#include "common/model/table.h"

namespace binlogsync {
namespace {

[[noreturn]] void RefuseOdbcString(const std::string& cause) {
  throw Error(ErrorCode::kConfig, "the ODBC connection string " + cause,
              "write it as odbc:DSN=name;UID=user, with a value that holds ; or { in braces and its } doubled");
}

std::string_view WithoutBlanks(std::string_view text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  return text;
}

// Leaves `rest` at the semicolon after the value, or empty.
std::string TakeOdbcValue(std::string_view& rest) {
  std::string value;
  rest = WithoutBlanks(rest);
  if (!rest.starts_with('{')) {
    const std::string_view plain = rest.substr(0, rest.find(';'));
    rest.remove_prefix(plain.size());
    return std::string(WithoutBlanks(plain));
  }
  while (true) {
    const std::size_t close = rest.find('}', 1);
    if (close == std::string_view::npos) RefuseOdbcString("has a { that is never closed");
    value.append(rest.substr(1, close - 1));
    rest.remove_prefix(close + 1);
    if (!rest.starts_with('}')) break;
    value.push_back('}');
  }
  rest = WithoutBlanks(rest);
  if (!rest.empty() && !rest.starts_with(';')) RefuseOdbcString("goes on after a closing brace");
  return value;
}

bool IsOdbcPassword(const OdbcString::Attribute& attribute) {
  return SameName(attribute.key, "PWD") || SameName(attribute.key, "PASSWORD");
}

// Some drivers take braces only around a few values, so none are used needlessly. PostgreSQL's reads % and + in a
// password without them as escapes.
bool NeedsBraces(const OdbcString::Attribute& attribute) {
  const std::string& value = attribute.value;
  return WithoutBlanks(value) != value || value.find_first_of(";{}=") != std::string::npos ||
         (IsOdbcPassword(attribute) && value.find_first_of("%+") != std::string::npos);
}

}  // namespace

OdbcString::OdbcString(std::string_view text) {
  while (!(text = WithoutBlanks(text)).empty()) {
    if (text.starts_with(';')) {
      text.remove_prefix(1);
      continue;
    }
    const std::size_t equals = text.find('=');
    std::string key(WithoutBlanks(text.substr(0, equals)));
    if (equals == std::string_view::npos || !HasForm(key, "[a-z][a-z0-9_. -]*")) {
      RefuseOdbcString("has a part that is not KEY=value");
    }
    // Drivers disagree on which of the two counts.
    if (std::ranges::any_of(attributes_, [&](const Attribute& other) { return SameName(other.key, key); })) {
      RefuseOdbcString("has a key twice");
    }
    text.remove_prefix(equals + 1);
    attributes_.push_back({std::move(key), TakeOdbcValue(text)});
  }
  if (Get("DSN").empty() && Get("DRIVER").empty()) RefuseOdbcString("has neither DSN nor DRIVER");
}

std::string OdbcString::Get(std::string_view key) const {
  const auto found = std::ranges::find_if(attributes_, [&](const Attribute& each) { return SameName(each.key, key); });
  return found == attributes_.end() ? "" : found->value;
}

void OdbcString::SetDefault(std::string_view key, std::string_view value) {
  if (Get(key).empty()) attributes_.push_back({std::string(key), std::string(value)});
}

std::string OdbcString::password() const {
  const auto found = std::ranges::find_if(attributes_, IsOdbcPassword);
  return found == attributes_.end() ? "" : found->value;
}

void OdbcString::SetPassword(const std::string& password) {
  if (password == this->password()) return;
  std::erase_if(attributes_, IsOdbcPassword);
  attributes_.push_back({"PWD", password});
}

std::string OdbcString::Identity() const {
  std::string identity = "odbc";
  for (const char* key : {"DSN", "SERVER", "SERVERNAME", "URL", "SOCKET", "PORT", "TCP_PORT", "DATABASE", "DB"}) {
    identity += "\n" + Get(key);
  }
  return identity;
}

std::string OdbcString::ToString() const {
  std::string text;
  for (const Attribute& attribute : attributes_) {
    text += attribute.key + "=";
    if (NeedsBraces(attribute)) {
      text.push_back('{');
      for (const char character : attribute.value) text.append(character == '}' ? 2 : 1, character);
      text.push_back('}');
    } else {
      text += attribute.value;
    }
    text.push_back(';');
  }
  return text;
}

std::string_view FindOdbcPassword(std::string_view text) {
  for (std::size_t at = text.find(kOdbcScheme); at < text.size(); ++at) {
    for (const std::string_view key : {"PWD", "PASSWORD"}) {
      const std::string_view rest = text.substr(at);
      if (rest.size() < key.size() || strncasecmp(rest.data(), key.data(), key.size()) != 0) continue;
      const std::size_t equals = rest.find_first_not_of(' ', key.size());
      if (equals != std::string_view::npos && rest[equals] == '=') return rest.substr(equals + 1);
    }
  }
  return {};
}

}  // namespace binlogsync
