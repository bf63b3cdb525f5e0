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

// The stored form of a segment: versioned, checksummed and compressed. `records` stands in for those of `segment`.
void PackSegment(const Segment& segment, std::string_view records, std::string& packed);

// Throws kCorruptData, also for the bytes of another number, and kNewerFormat.
Segment UnpackSegment(std::int64_t number, std::string_view packed);

void AppendRecord(std::string& records, const TransactionStart& start);
void AppendRecord(std::string& records, const TableShape& shape);
void AppendRecord(std::string& records, const Statement& statement);
void AppendRecord(std::string& records, const Gap& gap);

// Rows are written in place: open the record, append its images, and close it with what opening returned.
// Images that are too large to stage are left out, which has their table copied again.
std::size_t OpenRowChanges(std::string& records, const RowChanges& heading);
void CloseRowChanges(std::string& records, std::size_t images_begin);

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
