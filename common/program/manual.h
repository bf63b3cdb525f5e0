#pragma once

#include <string>
#include <vector>

#include "common/program/program.h"

namespace binlogsync {

// A man page, from the same descriptions as --help. `program` holds the flags that go with every verb.
std::string ManPage(const Verb& program, const std::vector<const Verb*>& verbs, const std::string& version);

}  // namespace binlogsync
