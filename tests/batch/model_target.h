#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include "common/model/cells.h"
#include "common/model/delta.h"

namespace binlogsync::test {

// Cells, each with its header.
using ModelRow = std::vector<std::string>;

inline std::string Cell(std::string_view bytes) {
  std::string cell;
  AppendCell(cell, bytes);
  return cell;
}

inline std::string Joined(const ModelRow& row) {
  std::string joined;
  for (const std::string& cell : row) joined += cell;
  return joined;
}

inline ModelRow Split(std::string_view row) {
  ModelRow cells;
  while (!row.empty()) cells.emplace_back(TakeCell(row));
  return cells;
}

// A table that applies deltas one row at a time, and fails the test where a database would refuse or miss a row.
struct ModelTable {
  std::vector<std::uint32_t> key;
  std::multiset<ModelRow> rows;

  [[nodiscard]] std::string KeyOf(const ModelRow& row) const {
    if (key.empty()) return Joined(row);
    std::string joined;
    for (const std::uint32_t place : key) joined += row[place];
    return joined;
  }

  [[nodiscard]] bool Has(std::string_view wanted) const {
    return std::ranges::any_of(rows, [&](const ModelRow& row) { return KeyOf(row) == wanted; });
  }

  // Empty if there is none.
  ModelRow Remove(std::string_view wanted) {
    const auto found = std::ranges::find_if(rows, [&](const ModelRow& row) { return KeyOf(row) == wanted; });
    return found == rows.end() ? ModelRow() : rows.extract(found).value();
  }

  void Insert(const ModelRow& row) {
    EXPECT_TRUE(key.empty() || !Has(KeyOf(row))) << "a key is taken";
    rows.insert(row);
  }

  void Apply(const TableDelta& delta) {
    const auto remove = [&](std::string_view wanted) {
      ModelRow row = Remove(wanted);
      EXPECT_TRUE(!row.empty() || delta.converging) << "a row is missing";
      return row;
    };
    for (const std::string_view deleted : delta.deleted) remove(deleted);
    for (const auto& [row, copies] : delta.surplus) {
      for (std::int64_t copy = 0; copy < copies; ++copy) remove(row);
    }
    std::vector<ModelRow> patched;
    for (const auto& [old_key, cells] : delta.patched) {
      ModelRow row = remove(old_key);
      if (row.empty()) continue;
      const ModelRow given = Split(cells);
      for (std::size_t place = 0; place < row.size(); ++place) {
        if (given[place] != kNotLoggedCell) row[place] = given[place];
      }
      EXPECT_TRUE(delta.patches_move_rows || KeyOf(row) == old_key);
      patched.push_back(row);
    }
    for (const ModelRow& row : patched) Insert(row);
    for (const std::string_view row : delta.updated) {
      remove(KeyOf(Split(row)));
      Insert(Split(row));
    }
    for (const std::string_view row : delta.inserted) Insert(Split(row));
  }
};

// What a MINIMAL image has of `row`: its key, and the cells that differ from `other`.
inline ModelRow Minimal(const ModelTable& table, ModelRow row, const ModelRow& other) {
  for (std::uint32_t place = 0; place < row.size() && !table.key.empty(); ++place) {
    if (std::ranges::count(table.key, place) == 0 && row[place] == other[place]) row[place] = kNotLoggedCell;
  }
  return row;
}

}  // namespace binlogsync::test
