#pragma once

#include <memory>

#include "target/target.h"

namespace binlogsync::postgres {

std::unique_ptr<BulkLoader> OpenPostgresBulkLoader(const Config& config, WriteMode mode);

}  // namespace binlogsync::postgres
