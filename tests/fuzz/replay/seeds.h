#pragma once

#include <map>
#include <set>
#include <string>

#include "tests/support/servers.h"

// Good inputs for the fuzzers to start from, made of what the project already has.
namespace binlogsync::fuzz {

// By the name of the target.
using Seeds = std::map<std::string, std::set<std::string>>;

// For events, rows, json, segments and ddl: what a server logs for the scripts in tests/cases.
void AddLoggedSeeds(test::Flavour flavour, Seeds& seeds);

// For ddl, gpfdist and config.
void AddWrittenSeeds(Seeds& seeds);

// `version` is a place in the ddl target's list: 0 for MySQL 8.4, 1 for MariaDB 10.11.
std::string DdlSeed(std::uint8_t options, char version, const std::string& statements);

}  // namespace binlogsync::fuzz
