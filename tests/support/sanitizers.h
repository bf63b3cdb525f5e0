#pragma once

#include <string>

// In a build with a sanitizer, a report from any program that a test starts fails that test, whatever becomes of the
// program's output and exit status.
namespace binlogsync::test {

bool HasSanitizer();

// The reports that have come since the last call.
std::string TakeSanitizerReports();

}  // namespace binlogsync::test
