#pragma once

#include <string>

#include "common/model/collation_fold.h"
#include "common/postgres/connection.h"

namespace binlogsync::postgres {

// Defines FoldFunctionName(collation) to do what CollationFold::Apply does, so that an index can hold its results.
void CreateFoldFunction(Connection& connection, const std::string& collation, const CollationFold& fold);

}  // namespace binlogsync::postgres
