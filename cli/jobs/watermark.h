#pragma once

#include <optional>
#include <string>

#include "cli/jobs/reading.h"

namespace binlogsync::jobs {

// The rows of an incremental run.
struct Window {
  std::string condition;
  // What to store once they are committed: an integer, or seconds since 1970. Empty while the source has no value.
  std::string watermark;
  std::string shown;  // The same for people.
};

// Call it before any row is read. If rows that come again replace themselves, the window reaches back by the overlap;
// if not, it stops short of the present by as much. Throws kConfig if the settings do not suit the column.
Window FindWindow(mysql::Connection& server, const Reading& reading, const Incremental& settings,
                  const std::string& watermark, bool may_repeat_rows);

}  // namespace binlogsync::jobs
