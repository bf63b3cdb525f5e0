#include "tests/miner/transcript.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <map>

namespace binlogsync::test {
namespace {

std::string PrintFraction(std::int64_t microseconds, unsigned scale) {
  return scale == 0 ? "" : fmt::format(".{:06}", microseconds).substr(0, scale + 1);
}

std::string PrintImage(Cursor& in, const TableShape& shape) {
  std::string text;
  for (const LoggedColumn& column : shape.columns) text += PrintValue(ReadValue(in), column) + "|";
  text.pop_back();
  return text;
}

void PrintRows(const RowChanges& rows, const TableShape& shape, Lines& lines) {
  constexpr std::array kNames{"insert", "update", "delete"};
  for (Cursor in(rows.images); !in.empty();) {
    lines.push_back(
        fmt::format("{} {} {}", kNames.at(static_cast<int>(rows.operation)), shape.name.table, PrintImage(in, shape)));
    if (rows.operation == RowOperation::kUpdate) lines.back() += " -> " + PrintImage(in, shape);
  }
}

}  // namespace

std::string PrintValue(const Value& value, const LoggedColumn& column) {
  std::string text;
  switch (value.kind) {
    case ValueKind::kNotLogged: return "?";
    case ValueKind::kNull: return "NULL";
    case ValueKind::kInteger:
      if (column.type == ColumnType::kInteger) return std::to_string(value.number);
      return std::to_string(static_cast<std::uint64_t>(value.number));
    case ValueKind::kReal: return fmt::format("{}", value.real());
    case ValueKind::kDateTime: {
      const DateTime at = value.moment();
      text = fmt::format("{:04}-{:02}-{:02}", at.year, at.month, at.day);
      if (column.type == ColumnType::kDate) return text;
      return fmt::format("{} {:02}:{:02}:{:02}{}", text, at.hour, at.minute, at.second,
                         PrintFraction(at.microsecond, column.scale));
    }
    case ValueKind::kTime: {
      const std::int64_t seconds = std::abs(value.number) / 1'000'000;
      return fmt::format("{}{:02}:{:02}:{:02}{}", value.number < 0 ? "-" : "", seconds / 3600, seconds / 60 % 60,
                         seconds % 60, PrintFraction(std::abs(value.number) % 1'000'000, column.scale));
    }
    case ValueKind::kBytes:
      text = ToHex(value.bytes);
      for (char& digit : text) digit = static_cast<char>(std::toupper(digit));
      return text;
    case ValueKind::kJsonPatch:
      for (Cursor in(value.bytes); !in.empty();) {
        const int edit = in.Byte();
        const std::string_view path = in.Sized();
        text += fmt::format("({} {} {})", edit, path, in.Sized());
      }
      return text;
    default: return std::string(value.bytes);
  }
}

void Transcript::Read(const staging::Segment& segment) {
  EXPECT_TRUE(!end || segment.start == *end) << "segment " << segment.number << " does not follow the one before";
  EXPECT_TRUE(segment.ends_transaction || segment.start == segment.end);
  largest_segment = std::max(largest_segment, segment.records.size());
  std::map<std::uint32_t, TableShape> slots;
  bool may_start = !is_within_transaction;
  bool has_started = is_within_transaction;
  staging::ChangeReader reader(segment.records);
  while (const std::optional<Change> change = reader.Next()) {
    if (const auto* start = std::get_if<TransactionStart>(&*change)) {
      EXPECT_TRUE(may_start);
      EXPECT_FALSE(segment.start.position.Includes(start->id));
      EXPECT_EQ(segment.end.position.Includes(start->id), segment.ends_transaction);
      may_start = segment.ends_transaction;
      has_started = true;
      starts.push_back(*start);
      lines.emplace_back("begin");
    } else if (const auto* shape = std::get_if<TableShape>(&*change)) {
      shapes.push_back(slots[shape->slot] = *shape);
    } else if (const auto* rows = std::get_if<RowChanges>(&*change)) {
      unlogged_cascades.push_back(rows->unlogged_cascades);
      PrintRows(*rows, slots.at(rows->slot), lines);
    } else if (const auto* statement = std::get_if<Statement>(&*change)) {
      may_start = false;
      slots.clear();  // A statement may change what a name means.
      sessions.push_back(statement->session);
      lines.push_back("statement " + std::string(statement->text));
    } else {
      may_start = false;
      lines.emplace_back("gap");
    }
    EXPECT_TRUE(has_started);
  }
  is_within_transaction = !segment.ends_transaction;
  end = segment.end;
}

std::optional<Error> ErrorOf(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error;
  }
  return std::nullopt;
}

std::optional<ErrorCode> CodeOf(const std::function<void()>& action) {
  const std::optional<Error> error = ErrorOf(action);
  return error ? std::optional(error->code()) : std::nullopt;
}

}  // namespace binlogsync::test
