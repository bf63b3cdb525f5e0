#pragma once

#include <iosfwd>
#include <string>

#include "common/config/config.h"

namespace binlogsync {

// Prints what is staged and not yet reclaimed, a JSON object for each row change, statement and gap. docs/staging.md
// describes the lines.
void Inspect(const Config& config, const std::string& staging_connection, std::ostream& out);

}  // namespace binlogsync
