#include "target/target.h"

#include "common/model/random_name.h"
#include "target/files/entry_points.h"
#include "target/mysql/driver.h"
#include "target/mysql/entry_points.h"
#include "target/odbc/driver.h"
#include "target/odbc/entry_points.h"
#include "target/postgres/entry_points.h"
#include "target/source_server.h"

namespace binlogsync {
namespace {

const TargetEntryPoints& EntryPointsFor(const Config& config) {
  static const std::map<TargetKind, const TargetEntryPoints*> kKinds{
      {TargetKind::kPostgres, &postgres::kEntryPoints},
      {TargetKind::kMysql, &mysql::kEntryPoints},
      {TargetKind::kFiles, &files::kEntryPoints},
      {TargetKind::kOdbc, &odbc::kEntryPoints},
  };
  const auto found = kKinds.find(config.target.kind);
  if (found == kKinds.end()) throw Error(ErrorCode::kConfig, "this build lacks the kind of target that is configured");
  return *found->second;
}

}  // namespace

std::string NameForKept(const std::string& name) { return name + "_dropped_" + RandomName().substr(0, 6); }

std::unique_ptr<Target> OpenTarget(const Config& config) { return EntryPointsFor(config).open_target(config); }

std::unique_ptr<BulkLoader> OpenBulkLoader(const Config& config, WriteMode mode) {
  return EntryPointsFor(config).open_bulk_loader(config, mode);
}

std::unique_ptr<ReadBack> OpenReadBack(const Config& config) { return EntryPointsFor(config).open_read_back(config); }

std::unique_ptr<TargetInspector> OpenInspector(const Config& config) {
  return EntryPointsFor(config).open_inspector(config);
}

bool IsSourceServer(const Config& config) {
  if (config.target.kind == TargetKind::kMysql) return mysql::ConnectToTarget(config)->IsSource();
  return config.target.kind == TargetKind::kOdbc && odbc::ConnectDriver(config)->IsSource();
}

void CheckTarget(const Config& config, const std::vector<Layout>& layouts, monitor::Findings& findings,
                 const std::stop_token& stop) {
  EntryPointsFor(config).check(config, layouts, findings, stop);
}

}  // namespace binlogsync
