#pragma once

#include "target/kind.h"

namespace binlogsync::postgres {

extern const TargetEntryPoints kEntryPoints;

}  // namespace binlogsync::postgres
