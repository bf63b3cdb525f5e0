#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

#include "common/service/process.h"

// The PostgreSQL server programs of this machine.
namespace binlogsync::postgres {

// The folder with `postgres`, `initdb` and `pg_ctl`: of that major version if one is named and installed side by side
// with others, or else the newest of those, or else the one on PATH.
std::optional<std::filesystem::path> FindServerPrograms(std::string_view major_version = "");

// Whom a server runs as, since PostgreSQL refuses root. Empty if this process is not root. Throws kConfig if there is
// no suitable account.
std::optional<Account> ServerAccount();

}  // namespace binlogsync::postgres
