#pragma once

#include <memory>

#include "target/target.h"

namespace binlogsync::postgres {

std::unique_ptr<Target> OpenPostgresTarget(const Config& config);

}  // namespace binlogsync::postgres
