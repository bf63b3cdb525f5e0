#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

namespace binlogsync::jobs {

namespace status {

inline constexpr const char* kStarted = "started";
inline constexpr const char* kSucceeded = "succeeded";
inline constexpr const char* kFailed = "failed";
inline constexpr const char* kStopped = "stopped";
inline constexpr const char* kOff = "off";                   // By the control query.
inline constexpr const char* kNotInJob = "not_in_job";       // Though the control query names it.
inline constexpr const char* kDoneEarlier = "done_earlier";  // By a run that did not complete.

}  // namespace status

// Of one task or of the whole job, in this run.
struct Outcome {
  std::string name;
  std::string target;  // Empty for the job.
  std::string status = status::kStopped;
  std::uint64_t rows_read = 0;
  std::uint64_t rows_written = 0;
  std::uint64_t rows_rejected = 0;
  std::uint64_t values_substituted = 0;
  std::uint64_t milliseconds = 0;
  std::uint64_t rows_per_second = 0;
  unsigned attempts = 0;
  std::string watermark;
  std::string error;
  bool is_job_wrong = false;
  std::chrono::system_clock::time_point started_at;

  // Sets the time taken and the speed.
  void StopClock();
};

struct Report {
  std::string run_id;
  Outcome job;
  std::vector<Outcome> tables;
};

// Each ends with a line break.
std::string ReportAsTable(const Report& report);
std::string ReportAsJson(const Report& report);

}  // namespace binlogsync::jobs
