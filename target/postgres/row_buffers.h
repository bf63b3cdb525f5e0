#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/postgres/binary_copy.h"
#include "target/postgres/bound_table.h"
#include "target/postgres/row_sql.h"

// Rows of cells in the two forms that the server takes in bulk: binary arrays, and binary COPY.
namespace binlogsync::postgres {

// Turns rows into one array for each column.
class ColumnArrays {
 public:
  // The columns that the cells of each row are for, in order.
  ColumnArrays(const BoundTable& table, const Places& places);
  explicit ColumnArrays(const std::vector<Wire>& wires);

  void AddColumn(const Wire& wire);

  // Adds the next cells of the current row. One that is not logged goes as NULL.
  void Add(std::string_view cells);

  [[nodiscard]] std::size_t rows() const { return rows_; }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  [[nodiscard]] const std::vector<Wire>& wires() const { return wires_; }

  // Whether a statement has enough to do. Small statements keep the buffers on both ends small.
  [[nodiscard]] bool full() const;

  // The arrays so far; it starts again with none.
  std::vector<std::string> Take();

  // The same, as the data of a binary COPY.
  std::string TakeAsCopy();

 private:
  std::vector<Wire> wires_;
  std::vector<std::string> arrays_;
  std::vector<bool> nested_;
  std::size_t next_column_ = 0;
  std::size_t rows_ = 0;
  std::size_t bytes_ = 0;
};

// Whether the table's cells are all in their columns' own types.
bool CanCopyInto(const BoundTable& table);

void AppendCopyRows(const BoundTable& table, std::span<const std::string_view> rows, std::string& out);

}  // namespace binlogsync::postgres
