#include "target/set_aside_rows.h"

#include <fmt/core.h>

#include "common/model/cells.h"
#include "common/model/error.h"
#include "common/model/plural.h"
#include "common/model/random_name.h"
#include "common/service/log.h"

namespace binlogsync {
namespace {

// A stored row has for each column a format and a cell, or this format and the contents of an unfit cell.
constexpr std::string_view kUnfitFormat = "source value";

std::string DescribeRejection(const Layout& layout, const RejectedRow& row) {
  return fmt::format("{}: the target rejects {} from {}: {}", layout.source.ToString(),
                     row.key.empty() ? "a row" : "the row with key " + row.key, row.position, row.cause);
}

}  // namespace

RejectedRow RejectedSourceRow(const Layout& layout, std::span<const Value> values) {
  RejectedRow row;
  std::vector<std::string> cells;
  for (const LayoutColumn& column : layout.columns) {
    const Value& value = values[column.source_place];
    const bool is_null = value.kind == ValueKind::kNull;
    const std::string contents = is_null ? std::string(kNullCell) : UnfitContentsOf(column, value);
    AppendSized(row.stored, is_null ? "" : kUnfitFormat);
    AppendSized(row.stored, contents);
    std::string& cell = cells.emplace_back();
    is_null ? static_cast<void>(cell = kNullCell) : AppendUnfitCell(cell, contents);
    row.printed.emplace_back(column.source.name, PrintCell(0, cell, {}));
  }
  std::string key;
  for (const std::uint32_t place : layout.key) key += cells[place];
  row.key = PrintKey(layout, key, {});
  return row;
}

SetAsideRows::SetAsideRows(RejectStore& store, const Layout& layout, const TableWriter& table, LenientEncoder& encoder,
                           std::uint64_t limit)
    : store_(store), layout_(layout), encoder_(encoder), limit_(limit) {
  for (std::size_t column = 0; column < layout.columns.size(); ++column) formats_.push_back(table.CellFormat(column));
  for (const RejectedRow& row : store.Load(layout.source)) {
    try {
      const std::string cells = Decode(row.stored);
      rows_.emplace(IdentityOf(cells), Row{row.id, row.position, cells});
    } catch (const Error& error) {
      if (IsTransient(error.code())) throw;
      const std::string name = layout.source.ToString();
      throw Error(ErrorCode::kTargetConflict,
                  fmt::format("{}: a row that was set aside cannot be brought to the table's new column types", name),
                  "run binlogsync resync " + name);
    }
  }
}

std::string SetAsideRows::Decode(std::string_view stored) {
  std::string row;
  Cursor in(stored);
  for (std::uint32_t column = 0; column < formats_.size(); ++column) {
    const std::string format(in.Sized());
    const std::string_view cell = in.Sized();
    if (format != kUnfitFormat) {
      row += format == formats_[column] || cell == kNullCell ? cell : store_.Recast(format, formats_[column], cell);
      continue;
    }
    try {
      row += encoder_.Refit(column, cell);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kTargetRefused) throw;
      AppendUnfitCell(row, cell);
    }
  }
  return row;
}

std::string SetAsideRows::IdentityOf(std::string_view row) const {
  if (layout_.key.empty()) return std::string(row);
  std::vector<std::string_view> cells;
  SplitCells(row, cells);
  std::string key;
  for (const std::uint32_t place : layout_.key) key += cells[place];
  return key;
}

std::optional<std::string> SetAsideRows::Take(std::string_view identity) {
  const auto found = rows_.find(identity);
  if (found == rows_.end()) return std::nullopt;
  Row row = std::move(rows_.extract(found).mapped());
  taken_.push_back(std::move(row.id));
  return std::move(row.cells);
}

CellPrinter SetAsideRows::Printer() {
  return [this](std::uint32_t column, std::string_view cell) { return store_.Print(formats_[column], cell); };
}

void SetAsideRows::Add(std::string_view row, const std::string& position, const std::string& cause) {
  const std::string identity = IdentityOf(row);
  RejectedRow& added =
      added_.emplace_back(RejectedRow{RandomName(), PrintKey(layout_, identity, Printer()), position, cause});
  RequireRoom();
  rows_.emplace(identity, Row{added.id, position, std::string(row)});
  for (std::uint32_t column = 0; column < formats_.size(); ++column) {
    const std::string_view cell = TakeCell(row);
    const std::optional<std::string_view> unfit = UnfitContents(cell);
    AppendSized(added.stored, unfit ? kUnfitFormat : formats_[column]);
    AppendSized(added.stored, unfit.value_or(cell));
    added.printed.emplace_back(layout_.columns[column].source.name, PrintCell(column, cell, Printer()));
  }
}

Error SetAsideRows::Stop(std::string_view identity, const std::string& position, const std::string& cause,
                         std::string remedy) {
  return {ErrorCode::kTargetRefused,
          DescribeRejection(layout_, {"", PrintKey(layout_, identity, Printer()), position, cause}), std::move(remedy)};
}

void SetAsideRows::RequireRoom() {
  if (added_.size() <= taken_.size()) return;
  if (!stored_count_) stored_count_ = store_.Count();
  if (*stored_count_ + added_.size() - taken_.size() <= limit_) return;
  throw Error(
      ErrorCode::kTargetRefused, DescribeRejection(layout_, added_.back()),
      fmt::format("change the target column's type or constraint so that it takes the row, or {}",
                  limit_ == 0
                      ? "set target.reject_limit to have such rows set aside"
                      : fmt::format("raise target.reject_limit, which is {}: it counts the rows set aside before, and "
                                    "those rejected in this batch or copy, which are set aside only if they all fit",
                                    limit_)));
}

void SetAsideRows::Store() {
  if (!added_.empty() || !taken_.empty()) store_.Lock();
  stored_count_.reset();
  RequireRoom();
  if (added_.size() > taken_.size()) {
    store_.Report(layout_.source, added_.size() - taken_.size());
    log::Warning("{}. Setting aside {}; see binlogsync rejected", DescribeRejection(layout_, added_.back()),
                 Plural(added_.size() - taken_.size(), "row"));
  }
  if (!taken_.empty()) store_.Remove(taken_);
  for (const RejectedRow& row : added_) store_.Add(layout_.source, row);
  added_.clear();
  taken_.clear();
  stored_count_.reset();
}

}  // namespace binlogsync
