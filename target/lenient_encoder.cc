#include "target/lenient_encoder.h"

#include <algorithm>

#include "common/model/cells.h"
#include "common/model/error.h"
#include "common/model/random_name.h"
#include "target/source_column.h"

namespace binlogsync {
namespace {

// Random, so that no value can pass for an unfit cell.
const std::string& UnfitMark() {
  static const std::string kMark = RandomName() + RandomName();
  return kMark;
}

}  // namespace

std::optional<std::string_view> UnfitContents(std::string_view cell) {
  const std::string_view bytes = CellBytes(cell);
  return bytes.starts_with(UnfitMark()) ? std::optional(bytes.substr(UnfitMark().size())) : std::nullopt;
}

void AppendUnfitCell(std::string& row, std::string_view contents) {
  AppendCell(row, UnfitMark() + std::string(contents));
}

bool HasUnfitCell(std::string_view row) {
  while (!row.empty()) {
    if (UnfitContents(TakeCell(row))) return true;
  }
  return false;
}

std::string UnfitContentsOf(std::string_view printed) {
  std::string contents;
  AppendSized(contents, printed);
  return contents;
}

std::string UnfitContentsOf(const LayoutColumn& column, Value value) {
  SourceColumn source(column);
  std::string printed;
  source.AppendText(value, printed);
  std::erase(printed, '\0');
  // The binlog and a SELECT spell some values differently.
  if (value.kind == ValueKind::kInteger) value.number = source.Integer(value);
  if (value.kind == ValueKind::kBytes) value.bytes = source.Bytes(value);
  std::string contents = UnfitContentsOf(printed);
  AppendValue(contents, value);
  return contents;
}

std::optional<std::string> PrintCell(std::uint32_t column, std::string_view cell, const CellPrinter& print) {
  if (cell == kNullCell || cell == kNotLoggedCell) return std::nullopt;
  const std::optional<std::string_view> unfit = UnfitContents(cell);
  return unfit ? std::string(Cursor(*unfit).Sized()) : print(column, cell);
}

std::string PrintKey(const Layout& layout, std::string_view key, const CellPrinter& print) {
  std::string printed;
  for (const std::uint32_t column : layout.key) {
    printed += (printed.empty() ? "(" : ", ") + PrintCell(column, TakeCell(key), print).value_or("NULL");
  }
  std::ranges::replace_if(
      printed, [](unsigned char byte) { return byte < ' '; }, '?');
  return printed.empty() ? "" : printed + ")";
}

void LenientEncoder::EncodeRow(std::span<const Value> values, std::string& out, std::vector<AlteredValue>* altered) {
  const std::size_t start = out.size();
  const std::size_t had_altered = altered == nullptr ? 0 : altered->size();
  try {
    strict_.EncodeRow(values, out, altered);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kTargetRefused) throw;
    out.resize(start);
    std::vector<Value> fitting(values.begin(), values.end());
    for (std::uint32_t column = 0; column < layout_.columns.size(); ++column) {
      if (!AppendLenientCell(column, values, out)) fitting[layout_.columns[column].source_place] = {};
    }
    if (altered == nullptr) return;
    altered->resize(had_altered);
    std::string unused;
    strict_.EncodeRow(fitting, unused, altered);
  }
}

void LenientEncoder::EncodeKey(std::span<const Value> values, std::string& out) {
  const std::size_t start = out.size();
  try {
    strict_.EncodeKey(values, out);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kTargetRefused) throw;
    out.resize(start);
    for (const std::uint32_t column : layout_.key) AppendLenientCell(column, values, out);
  }
}

std::string_view LenientEncoder::TextOf(std::size_t column, std::string_view cell) const {
  const std::optional<std::string_view> unfit = UnfitContents(cell);
  return unfit ? Cursor(*unfit).Sized() : strict_.TextOf(column, cell);
}

std::string LenientEncoder::Refit(std::uint32_t column, std::string_view contents) {
  Cursor in(contents);
  in.Sized();
  try {
    return StrictCell(column, ReadValue(in));
  } catch (const Error& error) {
    // The encoder names the table and a key that it was not given; the reason comes last.
    const std::string cause = error.what();
    throw Error(error.code(), "column " + layout_.columns[column].source.name + cause.substr(cause.rfind(": ")),
                error.remedy());
  }
}

std::string LenientEncoder::StrictCell(std::uint32_t column, const Value& value) {
  std::vector<Value> alone(std::ranges::max(layout_.columns, {}, &LayoutColumn::source_place).source_place + 1);
  alone[layout_.columns[column].source_place] = value;
  std::string row;
  strict_.EncodeRow(alone, row, nullptr);
  std::vector<std::string_view> cells;
  SplitCells(row, cells);
  return std::string(cells[column]);
}

bool LenientEncoder::AppendLenientCell(std::uint32_t column, std::span<const Value> values, std::string& out) {
  const Value& value = values[layout_.columns[column].source_place];
  try {
    out += StrictCell(column, value);
    return true;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kTargetRefused) throw;
  }
  has_made_unfit_cells_ = true;
  AppendUnfitCell(out, UnfitContentsOf(layout_.columns[column], value));
  return false;
}

}  // namespace binlogsync
