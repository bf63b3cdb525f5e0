#pragma once

#include "common/config/config.h"

namespace binlogsync {

// Whether the target is the very server that the config's source is. It may connect to both.
bool IsSourceServer(const Config& config);

}  // namespace binlogsync
