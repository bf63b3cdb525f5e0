#pragma once

#include "target/kind.h"

namespace binlogsync::mysql {

extern const TargetEntryPoints kEntryPoints;

}  // namespace binlogsync::mysql
