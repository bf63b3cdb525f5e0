#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/model/table.h"

// Names as the config spells them.
namespace binlogsync {

// Without "unsigned".
std::string_view SourceTypeName(const Column& column);

// The keys that `target.types` takes.
std::vector<std::string> SourceTypeNames();

// By Unicode's rules, whatever the locale.
std::string LowerCaseName(std::string_view name);

}  // namespace binlogsync
