#include "target/postgres/errors.h"

#include <fmt/core.h>

#include <algorithm>

namespace binlogsync::postgres {

Error Explained(const ServerError& error, const std::string& table) {
  const std::string& state = error.sql_state();
  // The details of these states name a key or an object, never other row contents.
  std::string detail = error.detail();
  std::ranges::replace(detail, '\n', ' ');
  const std::string detailed = fmt::format("{}: {} ({})", table, error.what(), detail);
  const bool is_our_key = std::string_view(error.what()).find("binlogsync_") != std::string_view::npos;
  if (state == "23505" && is_our_key) {
    return {ErrorCode::kKeyCollision, detailed,
            fmt::format("if the key holds impossible dates, or text with NUL or undecodable bytes, set "
                        "tables.{0}.columns.<column>.type to text or bytea; if the row was written in the target, run "
                        "binlogsync resync {0}",
                        table)};
  }
  if (state == "2BP01" || (state == "0A000" && !detail.empty())) {
    return {ErrorCode::kTargetConflict, detailed,
            "drop the object that depends on the table, and make it again once the change is applied"};
  }
  if (state == "42P01" || state == "42703") {
    return {ErrorCode::kTargetConflict, fmt::format("{}: {}", table, error.what()),
            fmt::format("undo the change in the target, or run binlogsync resync {}", table)};
  }
  if (state.starts_with("22") || state.starts_with("23") || state == "42846") {
    // A data exception quotes the value.
    const std::string_view message = error.what();
    return {ErrorCode::kTargetRefused,
            fmt::format("{}: {}", table, state.starts_with("22") ? message.substr(0, message.find(": \"")) : message),
            "change the target column's type or constraint so that it takes the source's values"};
  }
  return error.Within(table);
}

}  // namespace binlogsync::postgres
