#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "cli/jobs/job.h"
#include "common/model/error.h"

namespace binlogsync::jobs {

// The name of a job that gives itself none: its file's, less the extension, brought to the form of a pipeline's name.
std::string JobName(const std::filesystem::path& file);

// That of a task for this table: with its database, unless that is the source's first.
std::string TaskName(const Config& config, const TableName& table);

// The other way.
TableName TableOfTask(const Task& task);

// What the target knows a task's rows by: that table, or if the task does not read it, the same name in "job".
TableName OriginOfTask(const Task& task);

// Sixteen hexadecimal digits, which differ between any two lists.
std::string Digest(const std::vector<std::string>& parts);

// Cause and remedy, in the terms of the job's file.
std::string DescribeFor(const Job& job, const Error& error);

// The database of the tables that name none. Throws kConfig if the source has none either.
const std::string& DefaultDatabase(const Config& config);

}  // namespace binlogsync::jobs
