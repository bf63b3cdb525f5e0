#include "snapshot/copy_origins.h"

#include <fmt/core.h>

#include "common/mysql/history.h"
#include "common/mysql/source.h"
#include "snapshot/range_copy.h"

namespace binlogsync::snapshot {
namespace {

constexpr std::string_view kServerReceipt = "server ";

[[noreturn]] void ThrowCopyLost(const std::string& cause) {
  throw Error(ErrorCode::kSourceUnsuitable, cause, "none: the copy starts again");
}

}  // namespace

void CopyOrigins::Start(const Position& low, const std::map<std::string, std::string>& receipts) {
  low_ = low;
  seen_[low.server] = receipts.empty() ? std::optional(low) : std::nullopt;
  for (const auto& [name, value] : receipts) {
    if (name.starts_with(kServerReceipt)) seen_[name.substr(kServerReceipt.size())] = std::nullopt;
  }
}

void CopyOrigins::BeforeRange(mysql::Connection& source, VisiblePositions& visible, BulkLoader& loader,
                              const std::string& copy_id, const Layout& into) {
  const std::string server = RequireAllSeen(source);
  if (server == low_.server) return;
  visible.Find(source, {}, low_);
  const std::lock_guard lock(*mutex_);
  if (seen_.contains(server)) return;
  try {
    loader.Begin(into, ReceiptKind(copy_id), std::string(kServerReceipt) + server);
    loader.Commit();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kSuperseded) throw;
    // An earlier try committed it and lost the answer. The range is still to do, over a new connection.
    seen_[server] = low_;
    throw Error(ErrorCode::kTargetUnavailable, "target: the answer to a commit was lost");
  }
  seen_[server] = low_;
}

void CopyOrigins::AfterRange(mysql::Connection& source) {
  if (!low_.gtids) return;  // No other server will do anyway.
  const Position position = PositionAfterReads(source);
  const std::lock_guard lock(*mutex_);
  std::optional<Position>& seen = seen_[position.server];
  if (!seen || !seen->Includes(position)) seen = position;
}

Position CopyOrigins::Seal(mysql::Connection& source) {
  RequireAllSeen(source);
  return PositionAfterReads(source);
}

std::string CopyOrigins::RequireAllSeen(mysql::Connection& source) {
  std::string server = mysql::ServerIdentity(source);
  std::unique_lock lock(*mutex_);
  const std::map<std::string, std::optional<Position>> all = seen_;
  lock.unlock();
  for (const auto& [other, seen] : all) {
    if (other == server) continue;
    if (!seen) ThrowCopyLost("its first ranges were read from another server before the loader was restarted");
    const mysql::Fate fate = mysql::FateOf(source, *seen);
    if (fate == mysql::Fate::kLost) ThrowCopyLost("it may hold transactions that the failover has lost");
    if (fate == mysql::Fate::kAwaited) {
      throw Error(ErrorCode::kSourceUnavailable,
                  fmt::format("the read-only source lacks transactions up to {}", seen->ToString()),
                  "let it catch up or promote it; if they are lost, run binlogsync resync for the table");
    }
  }
  return server;
}

}  // namespace binlogsync::snapshot
