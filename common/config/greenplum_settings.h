#pragma once

#include "common/model/greenplum_options.h"

namespace binlogsync {

class Setting;

// The `greenplum` section of the target, which names no columns, and that of a table.
GreenplumOptions ReadGreenplumDefaults(const Setting& section);
GreenplumOptions ReadGreenplumTable(const Setting& section);

// `own`, with what it leaves unset taken from `general`.
GreenplumOptions Inheriting(GreenplumOptions own, const GreenplumOptions& general);

}  // namespace binlogsync
