#include "target/postgres/entry_points.h"

#include "target/postgres/bulk_loader.h"
#include "target/postgres/inspector.h"
#include "target/postgres/postgres_target.h"
#include "target/postgres/read_back.h"

namespace binlogsync::postgres {

const TargetEntryPoints kEntryPoints{
    .open_target = OpenPostgresTarget,
    .open_bulk_loader = OpenPostgresBulkLoader,
    .open_read_back = OpenPostgresReadBack,
    .open_inspector = OpenPostgresInspector,
    .check = CheckPostgresTarget,
};

}  // namespace binlogsync::postgres
