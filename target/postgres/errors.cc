#include "target/postgres/errors.h"

#include <fmt/core.h>

#include <algorithm>

namespace binlogsync::postgres {
namespace {

Error KeyCollision(const std::string& cause, const std::string& table) {
  return {ErrorCode::kKeyCollision, cause,
          fmt::format("if the key holds impossible dates, or text with NUL or undecodable bytes, set "
                      "tables.{0}.columns.<column>.type to text or bytea; if it has an ENUM or SET with an empty "
                      "label, give that label a name in the source; if the row was written in the target, run "
                      "binlogsync resync {0}",
                      table)};
}

}  // namespace

void RequireNoSharedKey(const Result& shared, const std::string& table) {
  if (shared.rows() == 0) return;
  throw KeyCollision(fmt::format("{}: several rows would have the key {} in the target", table, shared.Bytes(0, 0)),
                     table);
}

Error Explained(const ServerError& error, const std::string& table) {
  const std::string& state = error.sql_state();
  // The details of these states name a key or an object, never other row contents.
  std::string detail = error.detail();
  std::ranges::replace(detail, '\n', ' ');
  const std::string detailed = fmt::format("{}: {} ({})", table, error.what(), detail);
  const std::string_view message = error.what();
  const bool is_our_key = message.find("binlogsync_") != std::string_view::npos;
  if (state == "23505" && is_our_key) {
    return KeyCollision(detailed, table);
  }
  if (state == "42P01" && message.find("pg_temp") != std::string_view::npos) {
    return {ErrorCode::kTargetUnavailable,
            "target: the session has lost its temporary tables, as when a segment fails"};
  }
  if (message.find("partitioning") != std::string_view::npos && message.find("column") != std::string_view::npos) {
    return {ErrorCode::kTargetConflict, fmt::format("{}: {}", table, message),
            fmt::format(
                "drop the target table, see that its partitions in the config still fit, and run binlogsync resync {}",
                table)};
  }
  if (state == "2BP01" || (state == "0A000" && !detail.empty())) {
    return {ErrorCode::kTargetConflict, detailed,
            "drop the object that depends on the table, and make it again once the change is applied"};
  }
  if (state == "53200" && message.find("out of shared memory") != std::string_view::npos) {
    return {error.code(),
            fmt::format("{}: {}: one transaction needs more locks than the target has room for", table, message),
            "raise max_locks_per_transaction in the target, and restart it"};
  }
  if (state == "54011") {
    return {ErrorCode::kTargetConflict, fmt::format("{}: {}, dropped ones included", table, message),
            fmt::format("list some under tables.{0}.exclude_columns and restart the loader; if the source has fewer, "
                        "run binlogsync resync {0}",
                        table)};
  }
  if (state == "54000" && message.find("row is too big") != std::string_view::npos) {
    return {ErrorCode::kTargetRefused,
            fmt::format("{0}: {1}: a row's short values must fit in one page, so list some columns under "
                        "tables.{0}.exclude_columns",
                        table, message),
            "restart the loader once the config is changed"};
  }
  if (state == "55P03") {
    return {error.code(), fmt::format("{}: another session holds a lock on the target table", table),
            "wait, or end that session's transaction (see pg_locks and pg_stat_activity)"};
  }
  if (state == "42704" && message.find("type") != std::string_view::npos) {
    return {ErrorCode::kConfig, fmt::format("{}: {}", table, message),
            "correct the type override in the config, or install the extension that has the type"};
  }
  if (state == "42P01" || state == "42703") {
    return {ErrorCode::kTargetConflict, fmt::format("{}: {}", table, error.what()),
            fmt::format("undo the change in the target, or run binlogsync resync {}", table)};
  }
  if (state == "22M01" || (state == "23514" && message.find("no partition") != std::string_view::npos)) {
    return {ErrorCode::kTargetRefused, fmt::format("{}: {}", table, message),
            "add a partition that takes the row, or a default partition, to the target table"};
  }
  if (state.starts_with("22") || state.starts_with("23") || state == "42846") {
    return {ErrorCode::kTargetRefused, fmt::format("{}: {}", table, message),
            "change the target column's type or constraint so that it takes the source's values"};
  }
  return error.Within(table);
}

}  // namespace binlogsync::postgres
