#pragma once

#include <unordered_set>

#include "target/odbc/connection.h"
#include "target/odbc/dialect.h"

namespace binlogsync::odbc {

// Turns rows of cells into a statement's parameters, a bounded chunk at a time.
class Parameters {
 public:
  // Borrows all three.
  Parameters(const sql::Statement& statement, const Manners& manners, sql::Rows rows);

  // Takes the next rows, at most `most_rows` and fewer if they are wide. Returns how many; zero at the end. Throws
  // sql::DriverError for a value that is longer than its column, which some servers would cut in silence.
  std::size_t Advance(std::size_t most_rows);

  // All rows at once, however wide.
  void TakeAll();

  // The chunk for the statement with one part, as a set for each row. Arrays die at the next call.
  std::span<const ParameterArray> AsSets();
  // The chunk for the statement with a part for each row, as one set.
  std::span<const ParameterArray> AsParts();

 private:
  struct Marker {
    ParameterArray kind;
    std::size_t fixed_width = 0;  // Zero for one that is sent as the cell has it.
    std::size_t width = 0;        // In the chunk.
    std::string converted;
    std::vector<SQLLEN> lengths;
  };

  bool Admit(std::string_view row, bool is_bounded);
  [[nodiscard]] std::string_view CellOf(std::size_t row, std::size_t marker) const;
  void Fill(std::size_t place, bool copies_strings);

  const sql::Statement& statement_;
  sql::Rows rest_;
  std::vector<Marker> markers_;
  std::size_t rows_ = 0;                 // In the chunk.
  std::vector<std::string_view> cells_;  // Of the chunk: for each row, one for each marker.
  std::vector<std::string_view> split_;
  std::unordered_set<std::size_t> keys_;  // Hashes of the chunk's Statement::distinct_cells.
  std::vector<ParameterArray> arrays_;
};

// Appends the cell for a field of the command's current row.
void AppendField(Command& command, std::size_t field, const sql::ActualColumn& column, const Manners& manners,
                 std::string& scratch, std::string& row);

}  // namespace binlogsync::odbc
