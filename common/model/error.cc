#include "common/model/error.h"

#include <fmt/core.h>

namespace binlogsync {

std::string_view ToString(ErrorCode code) {
  switch (code) {
    case ErrorCode::kConfig: return "config";
    case ErrorCode::kSourceUnavailable: return "source_unavailable";
    case ErrorCode::kSourceRefused: return "source_refused";
    case ErrorCode::kSourceUnsuitable: return "source_unsuitable";
    case ErrorCode::kBinlogPurged: return "binlog_purged";
    case ErrorCode::kUnsupportedEvent: return "unsupported_event";
    case ErrorCode::kCorruptData: return "corrupt_data";
    case ErrorCode::kStagingUnavailable: return "staging_unavailable";
    case ErrorCode::kStagingRefused: return "staging_refused";
    case ErrorCode::kTargetUnavailable: return "target_unavailable";
    case ErrorCode::kTargetRefused: return "target_refused";
    case ErrorCode::kTargetConflict: return "target_conflict";
    case ErrorCode::kSchemaMismatch: return "schema_mismatch";
    case ErrorCode::kKeyCollision: return "key_collision";
    case ErrorCode::kNewerFormat: return "newer_format";
    case ErrorCode::kSuperseded: return "superseded";
  }
  return "unknown";
}

bool IsTransient(ErrorCode code) {
  return code == ErrorCode::kSourceUnavailable || code == ErrorCode::kStagingUnavailable ||
         code == ErrorCode::kTargetUnavailable || code == ErrorCode::kSuperseded;
}

Error::Error(ErrorCode code, const std::string& cause, std::string remedy)
    : std::runtime_error(cause), code_(code), remedy_(std::move(remedy)) {}

std::string Error::Describe() const {
  return remedy_.empty() ? std::string(what()) : fmt::format("{}. Next step: {}", what(), remedy_);
}

Error Error::Within(std::string_view context) const { return {code_, fmt::format("{}: {}", context, what()), remedy_}; }

}  // namespace binlogsync
