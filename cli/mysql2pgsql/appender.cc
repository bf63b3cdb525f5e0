#include "cli/mysql2pgsql/appender.h"

#include <algorithm>
#include <utility>

#include "common/model/cells.h"
#include "common/service/log.h"
#include "target/postgres/errors.h"
#include "target/postgres/row_buffers.h"
#include "target/postgres/session.h"
#include "target/postgres/sql_list.h"

namespace binlogsync::migration {
namespace {

constexpr std::uint64_t kMostRejectionsLogged = 10;

// Gives the layout's columns the names that they have in the target.
void MatchColumns(Layout& layout, const postgres::ActualTable& actual, Appender::Match match) {
  const auto missing =
      std::ranges::find_if(layout.columns, [&](const LayoutColumn& column) { return actual.Find(column) == nullptr; });
  const bool fits_by_name = missing == layout.columns.end();
  const bool fits_by_position = layout.columns.size() == actual.columns.size();
  if (fits_by_name && (match == Appender::Match::kByName || !fits_by_position)) return;
  if (!fits_by_position) {
    throw Error(ErrorCode::kTargetConflict,
                fmt::format("the source has {} columns, and {} has {} and none named {}", layout.columns.size(),
                            actual.sql_name, actual.columns.size(), missing->name),
                "add the column, or list the table with a query that selects the others");
  }
  for (std::size_t place = 0; place < actual.columns.size(); ++place) {
    layout.columns[place].name = actual.columns[place].name;
  }
}

}  // namespace

Appender::Appender(postgres::Connection& target, Layout layout, const std::string& exact_name, Match match,
                   std::uint64_t ignored_errors)
    : target_(target), layout_(std::move(layout)), ignored_errors_(ignored_errors) {
  postgres::ActualTable actual = postgres::ReadActualTable(target_, layout_);
  const std::string wanted = actual.sql_name;
  if (actual.columns.empty() && SameName(layout_.name, exact_name)) {
    layout_.name = exact_name;
    actual = postgres::ReadActualTable(target_, layout_);
  }
  if (actual.columns.empty()) {
    throw Error(ErrorCode::kTargetConflict, fmt::format("the target has no table {}", wanted),
                "create it first; mysql2pgsql -d prints the statement");
  }
  MatchColumns(layout_, actual, match);
  layout_.source = {layout_.schema, layout_.name};  // What the encoder's errors name.
  table_ = postgres::Bind(target_, layout_);
  encoder_ = postgres::MakeRowEncoder(layout_, table_.wires());
  target_.Execute("BEGIN");
}

void Appender::Write(std::span<const std::string_view> rows, std::span<const std::uint64_t> numbers) try {
  ignored_errors_ == 0 ? Send(rows) : SendOrHalve(rows, numbers);
} catch (const postgres::ServerError& error) {
  throw postgres::Explained(error, table_.sql_name);
}

// Greenplum's SEGMENT REJECT LIMIT counts for each segment, covers no constraint and miscounts; PostgreSQL has none.
void Appender::SendOrHalve(std::span<const std::string_view> rows, std::span<const std::uint64_t> numbers) {
  try {
    target_.Execute("SAVEPOINT piece");
    Send(rows);
    EndCopy();
    target_.Execute("RELEASE piece");
    return;
  } catch (const postgres::ServerError& error) {
    const bool is_of_values = error.sql_state().starts_with("22") || error.sql_state().starts_with("23");
    if (!is_of_values) throw;
    is_copying_ = false;
    target_.Execute("ROLLBACK TO piece; RELEASE piece");
    if (rows.size() == 1) {
      return Reject(postgres::Explained(error, table_.sql_name).Within(Identify(rows[0], numbers[0])));
    }
  }
  const std::size_t half = rows.size() / 2;
  SendOrHalve(rows.first(half), numbers.first(half));
  SendOrHalve(rows.subspan(half), numbers.subspan(half));
}

// Only the target can read a cell, so it prints the key.
std::string Appender::Identify(std::string_view row, std::uint64_t number) {
  const bool is_reported = rejected_ < kMostRejectionsLogged || rejected_ >= ignored_errors_;
  if (table_.key.empty() || !is_reported) return fmt::format("row {}", number);
  std::vector<std::string_view> cells;
  SplitCells(row, cells);
  std::vector<postgres::Param> params;
  const std::string values = postgres::Listed(table_.key, [&](std::uint32_t place) {
    params.push_back(postgres::Param::Binary(CellBytes(cells[place])));
    return fmt::format("${}::{}", params.size(), postgres::UnsizedType(table_.columns[place].wire.type));
  });
  return "key " + target_.Run(fmt::format("SELECT ROW({})::text", values), params).Text(0, 0);
}

void Appender::Reject(const Error& cause) {
  if (ignored_errors_ == 0) throw Error(cause);
  if (++rejected_ > ignored_errors_) {
    throw cause.Within(fmt::format("more rows are refused than the {} that may be ignored", ignored_errors_));
  }
  if (rejected_ <= kMostRejectionsLogged) log::Warning("a row is left out: {}", cause.what());
}

void Appender::Send(std::span<const std::string_view> rows) {
  if (!postgres::CanCopyInto(table_)) {
    postgres::ColumnArrays arrays(table_, postgres::AllPlaces(table_));
    for (const std::string_view row : rows) arrays.Add(row);
    postgres::Step step{.query = {postgres::InsertSql(table_)}, .buffers = arrays.Take()};
    step.BindBuffers();
    target_.Run(step.query.sql, step.query.params);
    return;
  }
  buffer_.clear();
  if (!std::exchange(is_copying_, true)) {
    target_.StartCopy(postgres::CopySql(table_));
    buffer_ = postgres::kCopyHeader;
  }
  postgres::AppendCopyRows(table_, rows, buffer_);
  target_.PutCopyData(buffer_);
}

void Appender::EndCopy() {
  if (!std::exchange(is_copying_, false)) return;
  target_.PutCopyData(postgres::kCopyTrailer);
  target_.EndCopy();
}

void Appender::Commit() try {
  EndCopy();
  target_.Execute("COMMIT");
} catch (const postgres::ServerError& error) {
  throw postgres::Explained(error, table_.sql_name);
}

}  // namespace binlogsync::migration
