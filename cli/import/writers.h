#pragma once

#include "cli/import/json_field.h"
#include "cli/import/lookups.h"

namespace binlogsync::datax {

// Each sets the job's target from a writer's parameters, and gives it tasks like `all`, which has all the sources.
void UseMysqlWriter(const Field& writer, const jobs::Task& all, const Lookups& lookups, jobs::Job& job);
void UsePostgresWriter(const Field& writer, bool is_greenplum, const jobs::Task& all, const Lookups& lookups,
                       jobs::Job& job);

// `formats` is common.column.
void UseStreamWriter(const Field& writer, const Field& formats, const jobs::Task& all, jobs::Job& job);
void UseTextFileWriter(const Field& writer, const Field& formats, const jobs::Task& all, jobs::Job& job);

}  // namespace binlogsync::datax
