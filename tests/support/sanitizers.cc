#include "tests/support/sanitizers.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cstdlib>

#include "tests/support/scratch.h"

// Every sanitizer's run-time library has it.
extern "C" [[gnu::weak]] void __sanitizer_set_report_path(const char* path);

namespace binlogsync::test {
namespace {

const ScratchDirectory& ReportFolder() {
  static const ScratchDirectory folder;
  return folder;
}

class ReportWatch final : public testing::EmptyTestEventListener {
  // This program has read its options by now, so its own reports still go to standard error.
  void OnTestProgramStart(const testing::UnitTest& /*tests*/) override {
    std::filesystem::permissions(ReportFolder().path(), std::filesystem::perms::all);  // For any account.
    for (const char* name : {"ASAN_OPTIONS", "UBSAN_OPTIONS", "TSAN_OPTIONS"}) {
      const char* const given = std::getenv(name);
      const std::string path = ReportFolder() / "report";
      setenv(name, fmt::format("{}:log_path={}", given == nullptr ? "" : given, path).c_str(), 1);
    }
  }

  void OnTestEnd(const testing::TestInfo& /*test*/) override { RequireNone(); }
  void OnTestSuiteEnd(const testing::TestSuite& /*suite*/) override { RequireNone(); }

  static void RequireNone() {
    if (const std::string reports = TakeSanitizerReports(); !reports.empty()) ADD_FAILURE() << reports;
  }
};

const bool kWatchesReports = [] {
  if (HasSanitizer()) testing::UnitTest::GetInstance()->listeners().Append(new ReportWatch);
  return HasSanitizer();
}();

}  // namespace

bool HasSanitizer() { return __sanitizer_set_report_path != nullptr; }

std::string TakeSanitizerReports() {
  std::string reports;
  for (const auto& file : std::filesystem::directory_iterator(ReportFolder().path())) {
    reports += ReadFile(file);
    std::filesystem::remove(file);
  }
  return reports;
}

}  // namespace binlogsync::test
