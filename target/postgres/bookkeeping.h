#pragma once

#include <span>
#include <string>

#include "common/config/config.h"
#include "target/postgres/session.h"
#include "target/row_encoder.h"

namespace binlogsync::postgres {

// A connection with the settings that every writer to the target needs.
Connection ConnectToTarget(const Config& config);

// The name of the lock that a pipeline's one loader holds.
std::string LoaderLock(const std::string& pipeline);

// Creates the tables of schema `binlogsync` if they are missing. Throws kNewerFormat.
void PrepareBookkeeping(Connection& connection);

// Creates a schema if it is missing, which takes a privilege that using one does not.
void EnsureSchema(Connection& connection, const std::string& name);

// Runs one of the dialect's statements that write a record. Throws kSuperseded if it writes none.
Step RecordStep(const char* sql, const std::string& pipeline, const std::string& kind, const std::string& name,
                std::string body);

Step AlteredValuesStep(const std::string& pipeline, const TableName& table, std::span<const AlteredValue> altered);

}  // namespace binlogsync::postgres
