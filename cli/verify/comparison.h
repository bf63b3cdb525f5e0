#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "cli/verify/scanner.h"

// The two databases order keys differently, so checksums are kept for ranges of the key's hash, called buckets. A row
// of a table with no key is its own key.
namespace binlogsync::verify {

struct Bucket {
  std::uint64_t checksum = 0;  // The sum of the source's row hashes, less that of the target's.
  std::uint64_t weight = 0;    // The memory that it would take to hold the bucket's rows against each other.
};

struct Checksums {
  std::vector<Bucket> buckets;
  std::uint64_t source_rows = 0;

  [[nodiscard]] bool AreEqual() const;
};

Checksums SumUp(Scanner& scanner);

struct Differences {
  std::uint64_t missing = 0;  // Rows that the target lacks.
  std::uint64_t extra = 0;
  std::uint64_t changed = 0;
  bool are_all_counted = true;
  std::vector<std::string> columns;  // Of a table with no key: those in which the missing and the extra rows differ.
};

// Finds the rows behind the unequal checksums, in as many scans as bounded memory takes, and tells of each in a line.
// Ends once it has told of `limit`. The scanner must have the very rows that were summed up.
Differences Narrow(Scanner& scanner, const Checksums& checksums, std::uint64_t limit,
                   const std::function<void(const std::string&)>& tell);

}  // namespace binlogsync::verify
