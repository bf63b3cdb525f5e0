#pragma once

#include <string>
#include <vector>

#include "tests/generate/random_columns.h"

namespace binlogsync::test {

// CREATE TABLE statements for tables, each of which may have foreign keys to itself and to those before it. `names`
// are as SQL spells them.
std::vector<std::string> RandomFamily(Dice& dice, ServerKind server, const std::vector<std::string>& names);

}  // namespace binlogsync::test
