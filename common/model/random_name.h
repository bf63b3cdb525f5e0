#pragma once

#include <string>

namespace binlogsync {

// Sixteen hexadecimal digits that nothing else is named by.
std::string RandomName();

}  // namespace binlogsync
