#pragma once

#include <memory>

#include "target/postgres/session.h"
#include "target/target.h"

namespace binlogsync::postgres {

std::unique_ptr<TableEditor> MakeTableEditor(Session& session, OnDrop on_drop);

}  // namespace binlogsync::postgres
