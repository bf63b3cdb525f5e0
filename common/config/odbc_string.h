#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace binlogsync {

inline constexpr std::string_view kOdbcScheme = "odbc:";

// An ODBC connection string: KEY=value;KEY={value}. Keys match in any letter case.
class OdbcString {
 public:
  struct Attribute {
    std::string key;
    std::string value;
  };

  // A malformed one throws kConfig, and no error repeats any part of it.
  explicit OdbcString(std::string_view text);

  [[nodiscard]] std::vector<Attribute>& attributes() { return attributes_; }

  // Empty if the key is absent.
  [[nodiscard]] std::string Get(std::string_view key) const;
  void SetDefault(std::string_view key, std::string_view value);

  // That of PWD or PASSWORD.
  [[nodiscard]] std::string password() const;
  void SetPassword(const std::string& password);

  // What tells this database from others, with no password and no setting in it.
  [[nodiscard]] std::string Identity() const;

  [[nodiscard]] std::string ToString() const;

 private:
  std::vector<Attribute> attributes_;
};

// All that follows the first password's key in an odbc: URL within `text`, however malformed. Empty if there is none.
std::string_view FindOdbcPassword(std::string_view text);

}  // namespace binlogsync
