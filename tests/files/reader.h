#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tests/support/servers.h"

// Reads the output by its documentation, and shares no code with what writes it.
namespace binlogsync::test {

// The names of the numbered files, in order.
std::vector<std::string> NumberedFiles(const std::filesystem::path& directory);

// Through gzip or bzip2, as its name says.
std::string Unpacked(const std::filesystem::path& file);

// By name, each table's column names and then its sorted rows, with each value in hex.
using Contents = std::map<std::string, std::vector<std::string>>;

// Values are as the files print them if `as_printed`, and otherwise exact in any type.
Contents ContentsOf(const MySqlServer& server, const std::string& database, bool as_printed);

// Empty if they are equal.
std::string FirstDifference(const Contents& source, const Contents& copy);

// Applies JSON lines, CSV or text strictly: a change that is lost or comes twice throws at the next that meets it.
class Reader {
 public:
  using Fields = std::vector<std::optional<std::string>>;

  struct Dialect {
    std::string format = "jsonl";
    char delimiter = ',';
    std::string encoding = "UTF-8";
  };

  explicit Reader(Dialect dialect) : dialect_(std::move(dialect)) {}

  // The files that it has not read yet, which must leave no number out.
  void ReadDirectory(const std::filesystem::path& directory);
  // Passes over batches that are cut short or come again.
  void ReadStandardOutput(const std::string& output);

  [[nodiscard]] Contents contents() const;
  // How often each operation came; "rows" counts files of plain rows.
  std::map<std::string, unsigned> seen;
  std::string position;

 private:
  struct Table {
    std::vector<std::string> columns;
    std::vector<std::string> key;
    std::multimap<Fields, Fields> rows;

    [[nodiscard]] Fields KeyOf(const Fields& row) const;
  };

  void ReadText(const std::string& text, const std::string& table_of_plain_rows);
  void ReadJson(const std::string& line, const std::string& table_of_plain_rows);
  void Change(const std::string& operation, const std::string& name, const Fields& row);

  Dialect dialect_;
  std::map<std::string, Table> tables_;
  std::size_t files_read_ = 0;
};

}  // namespace binlogsync::test
