#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "common/model/bytes.h"
#include "common/model/change.h"

namespace binlogsync::staging {

// One staging row. It holds whole transactions, or none, or a part of a single large one. It ends after a transaction
// that has a Statement or a Gap. Segments are numbered from 1 in each epoch, with no holes.
struct Segment {
  std::int64_t number = 0;
  bool ends_transaction = true;  // False for all but the last part of a large transaction.
  ResumePoint start;             // The `end` of the segment before, or the epoch's start.
  ResumePoint end;               // The same as `start` unless `ends_transaction`.
  std::string records;           // Checked and decompressed.
};

// Reads a segment's records in order. Each segment binds its own slots; only a first part has a TransactionStart.
class ChangeReader {
 public:
  explicit ChangeReader(std::string_view records) : in_(records) {}

  // Empty at the end. The change borrows from the records. Throws kCorruptData.
  std::optional<Change> Next();

 private:
  Cursor in_;
};

}  // namespace binlogsync::staging
