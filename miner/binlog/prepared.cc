#include "miner/binlog/prepared.h"

#include <algorithm>

#include "common/model/bytes.h"

namespace binlogsync::binlog {

PreparedBranches::PreparedBranches(std::string_view stored) {
  for (Cursor in(stored); !in.empty();) {
    Add({in.Varint(), std::string(in.Sized()), ResumePoint::Parse(in.Sized()).position, in.Varint(), in.Byte() != 0});
    last_id_ = std::max(last_id_, branches_.back().id);
  }
}

std::string PreparedBranches::Serialize() const {
  std::string stored;
  for (const Branch& branch : branches_) {
    AppendVarint(stored, branch.id);
    AppendSized(stored, branch.xid);
    AppendSized(stored, ResumePoint{branch.start}.Serialize());
    AppendVarint(stored, branch.parts);
    stored.push_back(static_cast<char>(branch.has_statements));
  }
  return stored;
}

const Branch* PreparedBranches::Find(std::string_view xid) const {
  const auto found = std::ranges::find(branches_, xid, &Branch::xid);
  return found == branches_.end() ? nullptr : &*found;
}

void PreparedBranches::Remove(std::uint64_t id) {
  std::erase_if(branches_, [id](const Branch& branch) { return branch.id == id; });
}

std::optional<Position> PreparedBranches::oldest() const {
  return branches_.empty() ? std::nullopt : std::optional(branches_.front().start);
}

std::vector<std::uint64_t> PreparedBranches::ids() const {
  std::vector<std::uint64_t> ids;
  std::ranges::transform(branches_, std::back_inserter(ids), &Branch::id);
  return ids;
}

}  // namespace binlogsync::binlog
