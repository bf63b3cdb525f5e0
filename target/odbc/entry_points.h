#pragma once

#include "target/kind.h"

namespace binlogsync::odbc {

extern const TargetEntryPoints kEntryPoints;

}  // namespace binlogsync::odbc
