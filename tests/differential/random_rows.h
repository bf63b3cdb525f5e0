#pragma once

#include <string>

#include "tests/generate/random_columns.h"

namespace binlogsync::test {

// Makes writes that are plausible rather than valid. Columns in keys get few distinct values, so that rows meet,
// collide and refer to each other; other columns get the edges of their types.
class RandomRows {
 public:
  // With `always_described`, an insert leaves out only columns whose default is a known constant.
  RandomRows(Dice& dice, bool always_described) : dice_(dice), always_described_(always_described) {}

  // An INSERT IGNORE that fills the table with rows, if their parents exist.
  std::string Fill(const Table& table);

  // An INSERT, REPLACE, UPDATE or DELETE.
  std::string Write(const Table& table);

 private:
  std::string Value(const Table& table, const Column& column);
  std::string Rows(const Table& table, std::size_t count);
  std::string Assignment(const Table& table);
  std::string Condition(const Table& table);
  const Column& PreferablyKeyed(const Table& table);

  Dice& dice_;
  bool always_described_;
};

}  // namespace binlogsync::test
