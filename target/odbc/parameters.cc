#include "target/odbc/parameters.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "common/model/cells.h"
#include "target/sql/values.h"

namespace binlogsync::odbc {
namespace {

using sql::Form;

// Every value of an array takes the room of the widest.
constexpr std::size_t kMostArrayBytes = std::size_t{1} << 20;

bool GoesAsTimestamp(Form form, const Manners& manners) {
  return (form == Form::kDate || form == Form::kDateTime) && !manners.sends_dates_as_text;
}

ParameterArray KindOf(const sql::ActualColumn& column, const Manners& manners) {
  const bool is_large = column.driver_type == kLargeObject;
  const auto scale = static_cast<SQLSMALLINT>(column.scale.value_or(0));
  if (GoesAsTimestamp(column.form, manners)) {
    if (column.form == Form::kDate) return {SQL_C_TYPE_DATE, SQL_TYPE_DATE, 10};
    return {SQL_C_TYPE_TIMESTAMP, SQL_TYPE_TIMESTAMP, 26, 6};
  }
  switch (column.form) {
    case Form::kInteger: return {SQL_C_SBIGINT, SQL_BIGINT, 19};
    case Form::kUnsigned: return {SQL_C_UBIGINT, SQL_BIGINT, 20};
    case Form::kFloat:
    case Form::kDouble: return {SQL_C_DOUBLE, SQL_DOUBLE, 15};
    // As a number, since some servers compare a decimal with text as floats.
    case Form::kDecimal:
      return column.scale ? ParameterArray{SQL_C_CHAR, SQL_DECIMAL, column.size, scale} : ParameterArray{};
    case Form::kBytes:
    case Form::kGeometry: return {SQL_C_BINARY, static_cast<SQLSMALLINT>(is_large ? SQL_LONGVARBINARY : SQL_VARBINARY)};
    default: return {SQL_C_CHAR, static_cast<SQLSMALLINT>(is_large ? SQL_LONGVARCHAR : SQL_VARCHAR)};
  }
}

std::size_t FixedWidthOf(SQLSMALLINT c_type) {
  switch (c_type) {
    case SQL_C_CHAR:
    case SQL_C_BINARY: return 0;
    case SQL_C_TYPE_DATE: return sizeof(SQL_DATE_STRUCT);
    case SQL_C_TYPE_TIMESTAMP: return sizeof(SQL_TIMESTAMP_STRUCT);
    default: return 8;
  }
}

// From the bytes of a date's or a moment's cell.
SQL_TIMESTAMP_STRUCT TimestampOf(std::string_view text) {
  const auto part = [text](std::size_t at, std::size_t digits) {
    unsigned number = 0;
    for (; digits > 0; ++at, --digits) number = 10 * number + (at < text.size() ? text[at] - '0' : 0);
    return number;
  };
  const auto pair = [&part](std::size_t at) { return static_cast<SQLUSMALLINT>(part(at, 2)); };
  return {static_cast<SQLSMALLINT>(part(0, 4)), pair(5), pair(8), pair(11), pair(14), pair(17), part(20, 9)};
}

void Convert(SQLSMALLINT c_type, std::string_view bytes, char* to, std::size_t width) {
  if (c_type == SQL_C_TYPE_DATE || c_type == SQL_C_TYPE_TIMESTAMP) {
    const SQL_TIMESTAMP_STRUCT moment = TimestampOf(bytes);
    std::memcpy(to, &moment, width);  // A date is the start of a timestamp.
  } else if (c_type == SQL_C_DOUBLE) {
    const double number = sql::RealOf(bytes);
    std::memcpy(to, &number, width);
  } else {
    const std::int64_t number = sql::IntegerOf(bytes);
    std::memcpy(to, &number, width);
  }
}

void RequireFit(const sql::ActualColumn& column, std::string_view bytes) {
  if (bytes.size() <= column.size || column.size == 0 || (column.form != Form::kText && column.form != Form::kBytes))
    return;
  const auto starts_character = [](char byte) { return (byte & 0xC0) != 0x80; };
  if (column.driver_type == kInCharacters && std::ranges::count_if(bytes, starts_character) <= column.size) return;
  throw sql::DriverError(ErrorCode::kTargetRefused, sql::DriverError::Fault::kRow,
                         fmt::format("target: a value is too long for column {} of type {}", column.name, column.type),
                         "widen the column in the target");
}

}  // namespace

Parameters::Parameters(const sql::Statement& statement, const Manners& manners, sql::Rows rows)
    : statement_(statement), rest_(rows) {
  for (const sql::Parameter& parameter : statement.parameters) {
    const ParameterArray kind = KindOf(parameter.column, manners);
    markers_.push_back({kind, FixedWidthOf(kind.c_type)});
  }
}

std::size_t Parameters::Advance(std::size_t most_rows) {
  rows_ = 0;
  cells_.clear();
  keys_.clear();
  for (Marker& marker : markers_) marker.width = marker.fixed_width;
  while (rows_ < most_rows && !rest_.empty() && Admit(rest_.front(), rows_ > 0)) rest_ = rest_.subspan(1);
  return rows_;
}

void Parameters::TakeAll() {
  Advance(0);
  for (const std::string_view row : std::exchange(rest_, {})) Admit(row, false);
}

bool Parameters::Admit(std::string_view row, bool is_bounded) {
  SplitCells(row, split_);
  const auto width_with_row = [this](std::size_t place) {
    const Marker& marker = markers_[place];
    if (marker.fixed_width != 0) return marker.fixed_width;
    return std::max(marker.width, CellBytes(split_[statement_.parameters[place].cell]).size() + 1);
  };
  std::size_t row_width = 0;
  for (std::size_t place = 0; place < markers_.size(); ++place) row_width += width_with_row(place) + sizeof(SQLLEN);
  if (is_bounded && row_width * (rows_ + 1) > kMostArrayBytes) return false;
  if (!statement_.distinct_cells.empty()) {
    std::size_t key = 0;
    for (const std::uint32_t cell : statement_.distinct_cells)
      key = 31 * key + std::hash<std::string_view>()(split_[cell]);
    if (!keys_.insert(key).second && is_bounded) return false;
  }
  for (std::size_t place = 0; place < markers_.size(); ++place) {
    const sql::Parameter& parameter = statement_.parameters[place];
    if (!parameter.is_compared) RequireFit(parameter.column, CellBytes(split_[parameter.cell]));
    markers_[place].width = width_with_row(place);
    cells_.push_back(split_[parameter.cell]);
  }
  ++rows_;
  return true;
}

std::string_view Parameters::CellOf(std::size_t row, std::size_t marker) const {
  return cells_[row * markers_.size() + marker];
}

void Parameters::Fill(std::size_t place, bool copies_strings) {
  Marker& marker = markers_[place];
  const bool is_fixed = marker.fixed_width != 0;
  marker.lengths.resize(rows_);
  if (is_fixed || copies_strings) marker.converted.assign(rows_ * marker.width, '\0');
  for (std::size_t row = 0; row < rows_; ++row) {
    const std::string_view cell = CellOf(row, place);
    const std::string_view bytes = CellBytes(cell);
    if (cell == kNullCell) {
      marker.lengths[row] = SQL_NULL_DATA;
    } else if (is_fixed) {
      marker.lengths[row] = static_cast<SQLLEN>(marker.width);
      Convert(marker.kind.c_type, bytes, &marker.converted[row * marker.width], marker.width);
    } else {
      marker.lengths[row] = static_cast<SQLLEN>(bytes.size());
      if (copies_strings) bytes.copy(&marker.converted[row * marker.width], bytes.size());
    }
  }
}

std::span<const ParameterArray> Parameters::AsSets() {
  if (rows_ == 1) return AsParts();  // Which spares a large value a copy.
  arrays_.clear();
  for (std::size_t place = 0; place < markers_.size(); ++place) {
    Fill(place, true);
    const Marker& marker = markers_[place];
    ParameterArray& array = arrays_.emplace_back(marker.kind);
    array.values = marker.converted.data();
    array.width = static_cast<SQLLEN>(marker.width);
    array.lengths = marker.lengths.data();
    if (array.size == 0) array.size = std::max<std::size_t>(marker.width - 1, 1);
  }
  return arrays_;
}

std::span<const ParameterArray> Parameters::AsParts() {
  for (std::size_t place = 0; place < markers_.size(); ++place) Fill(place, false);
  arrays_.clear();
  for (std::size_t row = 0; row < rows_; ++row) {
    for (std::size_t place = 0; place < markers_.size(); ++place) {
      const Marker& marker = markers_[place];
      const std::string_view bytes = marker.fixed_width != 0
                                         ? std::string_view(marker.converted).substr(row * marker.width, marker.width)
                                         : CellBytes(CellOf(row, place));
      ParameterArray& array = arrays_.emplace_back(marker.kind);
      array.values = bytes.empty() ? "" : bytes.data();
      array.width = static_cast<SQLLEN>(std::max<std::size_t>(bytes.size(), 1));
      array.lengths = &marker.lengths[row];
      if (array.size == 0) array.size = array.width;
    }
  }
  return arrays_;
}

void AppendField(Command& command, std::size_t field, const sql::ActualColumn& column, const Manners& manners,
                 std::string& scratch, std::string& row) {
  bool is_there = false;
  if (column.form == Form::kFloat || column.form == Form::kDouble) {
    // As text, a driver may print fewer digits than there are.
    double number = 0;
    is_there = command.Read(field, SQL_C_DOUBLE, number);
    std::array<char, 32> digits{};
    scratch.assign(digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr);
  } else if (GoesAsTimestamp(column.form, manners)) {
    SQL_TIMESTAMP_STRUCT at{};
    is_there = command.Read(field, SQL_C_TYPE_TIMESTAMP, at);
    scratch.clear();
    fmt::format_to(std::back_inserter(scratch), "{:04}-{:02}-{:02} {:02}:{:02}:{:02}.{:06}", at.year, at.month, at.day,
                   at.hour, at.minute, at.second, at.fraction / 1000);
    if (column.form == Form::kDate) scratch.resize(10);
  } else {
    is_there = command.ReadAll(field, column.form == Form::kBytes ? SQL_C_BINARY : SQL_C_CHAR, scratch);
  }
  if (is_there) return sql::AppendRead(column, scratch, row);
  row.append(kNullCell);
}

}  // namespace binlogsync::odbc
