#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/model/position.h"

namespace binlogsync::binlog {

// An XA transaction that is prepared and undecided. The store holds its records.
struct Branch {
  std::uint64_t id = 0;  // The store's name for it: an XID can be used again before its release is durable.
  std::string xid;
  Position start;
  std::size_t parts = 0;
  bool has_statements = false;
};

class PreparedBranches {
 public:
  // From what Serialize returned.
  explicit PreparedBranches(std::string_view stored);
  [[nodiscard]] std::string Serialize() const;

  std::uint64_t NewId() { return ++last_id_; }
  void Add(Branch branch) { branches_.push_back(std::move(branch)); }
  // Null if there is none. It lives until the next change.
  [[nodiscard]] const Branch* Find(std::string_view xid) const;
  void Remove(std::uint64_t id);

  [[nodiscard]] std::optional<Position> oldest() const;
  [[nodiscard]] std::vector<std::uint64_t> ids() const;

 private:
  std::vector<Branch> branches_;  // Oldest first.
  std::uint64_t last_id_ = 0;
};

}  // namespace binlogsync::binlog
