#pragma once

#include <atomic>
#include <map>
#include <string>

#include "cli/jobs/reading.h"
#include "cli/jobs/rejections.h"
#include "cli/jobs/sessions.h"
#include "cli/jobs/state.h"

namespace binlogsync::jobs {

// The kind of the records that hold a copy's PieceCounts, each named as its piece's receipt.
std::string CountsKind(const std::string& copy_id);
std::string PieceName(std::size_t piece);

// What is known of one piece, over all tries.
struct PieceTally {
  PieceCounts counts;
  std::uint64_t rejects_kept = 0;  // How many rejected rows an earlier try may have left in the target.
  std::map<std::string, std::uint64_t> substituted;  // Values by column, in this run.
  bool is_committed = false;
  bool is_of_this_run = false;
};

struct PieceOrder {
  const Progress& progress;
  std::size_t piece;
  const Reading& reading;
  Layout into;
  WriteMode mode;
  std::uint64_t batch_rows;
  bool can_roll_back;
  std::string origin;  // For rejected rows.
  Rejections& rejections;
  const std::atomic<bool>& is_cancelled;
  std::vector<std::uint32_t> null_if_empty;  // Source places.
};

// Commits the piece's rows with their receipt, unless that exists. The rows that the target rejects are kept aside.
void CopyPiece(Sessions& sessions, const PieceOrder& order, PieceTally& tally);

}  // namespace binlogsync::jobs
