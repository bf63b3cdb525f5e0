#pragma once

#include "target/inspector.h"
#include "target/read_back.h"

namespace binlogsync {

// All that a kind of target offers. Its folder defines one, and target.cc lists it.
struct TargetEntryPoints {
  std::unique_ptr<Target> (*open_target)(const Config&);
  std::unique_ptr<BulkLoader> (*open_bulk_loader)(const Config&, WriteMode);
  std::unique_ptr<ReadBack> (*open_read_back)(const Config&);
  std::unique_ptr<TargetInspector> (*open_inspector)(const Config&);
  void (*check)(const Config&, const std::vector<Layout>&, monitor::Findings&, const std::stop_token&);
};

}  // namespace binlogsync
