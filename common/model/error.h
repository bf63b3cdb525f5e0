#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace binlogsync {

enum class ErrorCode {
  kConfig,              // The config file or the command line is wrong.
  kSourceUnavailable,   // A lost or refused connection, a timeout, a deadlock: trying again may work.
  kSourceRefused,       // The source rejected a login or a statement.
  kSourceUnsuitable,    // Its settings, or its history, do not allow replication.
  kBinlogPurged,        // The source no longer has the binlog to resume from.
  kUnsupportedEvent,    // The binlog holds something that cannot be followed.
  kCorruptData,         // Bytes that do not decode, or a failed checksum.
  kStagingUnavailable,  // As kSourceUnavailable.
  kStagingRefused,
  kTargetUnavailable,  // As kSourceUnavailable.
  kTargetRefused,
  kTargetConflict,  // Something of the user's in the target is in the way.
  kSchemaMismatch,  // A table's rows or definition are not what its known definition allows.
  kKeyCollision,    // Two source keys would become one target key.
  kNewerFormat,     // Stored state was written by a later release.
  kSuperseded,      // Another process, or a rewind, took over the work.
};

// The code as logs show it: "source_unavailable".
std::string_view ToString(ErrorCode code);

// Whether the cause may go away with nobody acting.
bool IsTransient(ErrorCode code);

// The one error type. Neither text may hold a password, nor row contents other than a key.
class Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& cause, std::string remedy = "");

  [[nodiscard]] ErrorCode code() const { return code_; }
  [[nodiscard]] const std::string& remedy() const { return remedy_; }

  // Cause and remedy on one line.
  [[nodiscard]] std::string Describe() const;

  // The same error, its cause led by "context: ".
  [[nodiscard]] Error Within(std::string_view context) const;

 private:
  ErrorCode code_;
  std::string remedy_;
};

}  // namespace binlogsync
