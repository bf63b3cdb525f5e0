#pragma once

#include <memory>

#include "target/postgres/session.h"
#include "target/target.h"

namespace binlogsync::postgres {

std::unique_ptr<TableWriter> OpenTableWriter(Session& session, const Layout& layout);

}  // namespace binlogsync::postgres
