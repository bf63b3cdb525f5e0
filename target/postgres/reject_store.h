#pragma once

#include <memory>

#include "target/postgres/session.h"
#include "target/reject_store.h"

namespace binlogsync::postgres {

void CreateRejectedRows(Connection& connection);

std::unique_ptr<RejectStore> MakeRejectStore(Session& session, const std::string& pipeline);

}  // namespace binlogsync::postgres
