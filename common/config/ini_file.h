#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>

#include "common/config/text_file.h"

namespace binlogsync {

// An INI file in rds_dbsync's dialect, which no INI library reads: the first of two values wins, an empty one is
// missing, and stray lines are dropped. Files pasted from web pages add curly quotes and remarks after dashes.
class IniFile {
 public:
  struct Entry {
    std::string value;
    TextLine line;
  };

  // By section, in lower case. Other keys get a warning.
  using KnownKeys = std::map<std::string, std::set<std::string>>;

  IniFile(std::filesystem::path path, const KnownKeys& known);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

  // Null if it is missing.
  [[nodiscard]] const Entry* Find(const std::string& section, const std::string& key) const;
  [[nodiscard]] const Entry& Require(const std::string& section, const std::string& key) const;

 private:
  void Add(const std::string& section, const std::set<std::string>& keys, const TextLine& line);

  std::filesystem::path path_;
  std::map<std::pair<std::string, std::string>, Entry> entries_;
};

}  // namespace binlogsync
