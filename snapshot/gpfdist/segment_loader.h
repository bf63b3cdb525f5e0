#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "snapshot/gpfdist/server.h"
#include "target/target.h"

namespace binlogsync::gpfdist {

// Makes BulkLoaders whose rows Greenplum's segments pull from snapshot.gpfdist, so that they do not pass through the
// coordinator. They share one server, which starts with the first of them, and must die before this does.
class SegmentLoaders {
 public:
  explicit SegmentLoaders(const Config& config) : config_(config) {}

  // Throws kConfig unless the target is Greenplum.
  std::unique_ptr<BulkLoader> Open();

 private:
  class Loader;

  // Has the next scan of the location `name` read `feed`. Null withdraws it.
  void Offer(const std::string& name, std::shared_ptr<Feed> feed);
  std::shared_ptr<Feed> TakeOffer(const Request& request);

  const Config& config_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Feed>> offers_;
  std::optional<Server> server_;
};

}  // namespace binlogsync::gpfdist
