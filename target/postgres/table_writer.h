#pragma once

#include <memory>

#include "target/postgres/session.h"
#include "target/postgres/upkeep.h"
#include "target/target.h"

namespace binlogsync::postgres {

std::unique_ptr<TableWriter> OpenTableWriter(Session& session, Upkeep& upkeep, const Layout& layout);

}  // namespace binlogsync::postgres
