#pragma once

#include <string>

#include "common/schema/redefine.h"

namespace binlogsync::schema {

// Why the rows after an ALTER may not be those before it, plainly cast and filled. Empty if they are.
std::string WhyRowsMayDiffer(const Table& before, const Redefinition& after, const TableSpec& spec,
                             const Dialect& dialect);

// Whether a table of this engine holds just the rows that were written to it.
bool HoldsOwnRows(std::string_view engine);

}  // namespace binlogsync::schema
