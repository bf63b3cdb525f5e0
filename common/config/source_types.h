#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/model/table.h"

// MySQL's types as the config spells them.
namespace binlogsync {

// Without "unsigned".
std::string_view SourceTypeName(const Column& column);

// The keys that `target.types` takes.
std::vector<std::string> SourceTypeNames();

}  // namespace binlogsync
