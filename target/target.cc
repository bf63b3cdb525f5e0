#include "target/target.h"

#include "common/model/random_name.h"
#include "target/postgres/bulk_loader.h"
#include "target/postgres/postgres_target.h"
#include "target/postgres/read_back.h"

namespace binlogsync {

std::string NameForKept(const std::string& name) { return name + "_dropped_" + RandomName().substr(0, 6); }

std::unique_ptr<Target> OpenTarget(const Config& config) { return postgres::OpenPostgresTarget(config); }

std::unique_ptr<BulkLoader> OpenBulkLoader(const Config& config, WriteMode mode) {
  if (mode != WriteMode::kInsert) throw Error(ErrorCode::kConfig, "this target takes only inserts");
  return postgres::OpenPostgresBulkLoader(config);
}

std::unique_ptr<ReadBack> OpenReadBack(const Config& config) { return postgres::OpenPostgresReadBack(config); }

}  // namespace binlogsync
