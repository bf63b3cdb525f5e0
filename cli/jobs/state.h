#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/model/layout.h"

// What a job stores in the target's bookkeeping, as JSON.
namespace binlogsync::jobs {

// Of a table that the job made.
struct CreatedTable {
  Layout layout;
  std::vector<std::string> columns;  // As the target names them.
  bool is_indexed = false;
};

// Rows that are committed together, with a receipt.
struct Piece {
  std::size_t source = 0;  // Its place in the task.
  std::string condition;
};

// One filling of a table, from its plan until the run that completes it ends.
struct Progress {
  std::string id;
  std::vector<Piece> pieces;
  std::vector<std::string> watermarks;  // For each source: what to store at the end.
  std::string shown_watermark;
  bool fills_new_table = false;  // One that has no key yet, with rows that cannot share one.
  bool is_done = false;
  bool left_rows = false;  // Whether the table had any when it was done.
};

// Stored before the piece commits, so it counts only beside a receipt.
struct PieceCounts {
  std::uint64_t read = 0;
  std::uint64_t rejected = 0;
};

struct Watermark {
  std::string value;
  bool left_rows = false;  // If so, an empty table has lost them.
};

template <class Record>
std::string Stored(const Record& record);

template <class Record>
Record Loaded(const std::string& stored);

}  // namespace binlogsync::jobs
