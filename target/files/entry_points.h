#pragma once

#include "target/kind.h"

namespace binlogsync::files {

extern const TargetEntryPoints kEntryPoints;

}  // namespace binlogsync::files
