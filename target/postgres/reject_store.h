#pragma once

#include <memory>

#include "target/postgres/session.h"
#include "target/reject_store.h"

namespace binlogsync::postgres {

void CreateRejectedRows(Connection& connection);

// Empty unless a row was at fault. `sql_state` is that of the server's error behind `error`.
std::optional<Refusal> RefusalOf(const Error& error, const std::string& sql_state);

std::unique_ptr<RejectStore> MakeRejectStore(Session& session, const std::string& pipeline);

}  // namespace binlogsync::postgres
