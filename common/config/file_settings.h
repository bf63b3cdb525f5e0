#pragma once

#include "common/config/setting.h"
#include "common/model/file_options.h"

namespace binlogsync {

// The section target.files. The target itself tells whether the values work together.
void ReadFileSettings(const Setting& section, FileOptions& files);

}  // namespace binlogsync
