#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "snapshot/read_view.h"
#include "target/target.h"

namespace binlogsync::snapshot {

// The servers that the ranges of an inexact copy were read from, so that it can go on after a failover. It may if the
// new server has all that those reads could have seen. Otherwise these throw: kSourceUnavailable while a replica may
// still catch up, and kSourceUnsuitable if the copy must start again. Any thread may call them.
class CopyOrigins {
 public:
  // `receipts` are those of an earlier process.
  void Start(const Position& low, const std::map<std::string, std::string>& receipts);

  // Leaves a receipt for any server but that of `low`, by which a later process knows of it.
  void BeforeRange(mysql::Connection& source, VisiblePositions& visible, BulkLoader& loader, const std::string& copy_id,
                   const Layout& into);
  // Between the reading of a range and its commit.
  void AfterRange(mysql::Connection& source);

  // A position that includes all that the ranges hold.
  Position Seal(mysql::Connection& source);

 private:
  // Returns the server's identity.
  std::string RequireAllSeen(mysql::Connection& source);

  Position low_;
  std::unique_ptr<std::mutex> mutex_ = std::make_unique<std::mutex>();
  // By server: the most that its reads may have seen, which is unknown of those of an earlier process.
  std::map<std::string, std::optional<Position>> seen_;
};

}  // namespace binlogsync::snapshot
