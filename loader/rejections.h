#pragma once

#include "loader/tables.h"

// The loader's part in keeping the rows that the target rejects. See target/careful_writer.h.
namespace binlogsync::loader {

inline constexpr const char* kRetryRecords = "retry";  // Left by `binlogsync rejected --retry`.

// Has each streaming table try its rows that are set aside, and erases the requests. Commit afterwards.
void RetryRejected(Tables& tables, const std::map<std::string, std::string>& requests);

}  // namespace binlogsync::loader
