#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace binlogsync {

// How a target of files writes them.
struct FileOptions {
  enum class Format { kJsonLines, kCsv, kText, kSql };
  enum class Compression { kNone, kGzip, kBzip2 };
  enum class Readers { kOwner, kGroup, kAll };

  // Names files and prints values as DataX's writers do.
  struct Datax {
    enum class Existing { kAppend, kTruncate, kNonConflict };

    std::string file_name;  // What the files' names start with.
    bool one_file = false;  // With exactly that name.
    Existing existing = Existing::kAppend;
    bool prints = true;  // If not, rows are only counted.
    bool bytes_as_base64 = false;
    std::vector<std::string> header;
    std::string time_format;
    std::string sql_table;
    std::vector<std::string> sql_columns;
    unsigned rows_per_statement = 2000;
  };

  std::filesystem::path directory;  // Empty for standard output.
  Format format = Format::kJsonLines;
  std::string encoding = "UTF-8";
  bool substitutes = false;  // Whether '?' may stand in for a character that the encoding lacks.
  // Where these three are unset, the format decides.
  std::optional<std::string> delimiter;
  std::optional<std::string> null_text;
  std::optional<bool> header;
  // Patterns such as "yyyy-MM-dd". Empty prints as the source does.
  std::string date_format;
  std::string datetime_format;
  std::string time_zone;  // Of TIMESTAMP values. Empty is UTC.
  Compression compression = Compression::kNone;
  Readers readers = Readers::kOwner;

  bool is_job = false;  // Plain rows alone, with no stream of changes around them.
  std::optional<Datax> datax;
};

}  // namespace binlogsync
