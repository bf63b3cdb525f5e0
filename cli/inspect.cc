#include "cli/inspect.h"

#include <fmt/core.h>
#include <unicode/utf8.h>

#include <array>
#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <map>
#include <ostream>

#include "common/model/json_patch.h"
#include "common/model/value.h"
#include "common/staging/reader.h"

namespace binlogsync {
namespace {

// Staging does not know a column's character set, so bytes are shown as text wherever they can be.
boost::json::value TextOrHex(std::string_view bytes) {
  const auto size = static_cast<std::int32_t>(bytes.size());
  for (std::int32_t at = 0; at < size;) {
    UChar32 character = 0;
    U8_NEXT(bytes.data(), at, size, character);
    if (character < 0) return boost::json::object{{"hex", ToHex(bytes)}};
  }
  return boost::json::string(bytes);
}

std::string MomentText(const DateTime& at, ColumnType type) {
  std::string date = fmt::format("{:04}-{:02}-{:02}", at.year, at.month, at.day);
  if (type == ColumnType::kDate) return date;
  return fmt::format("{} {:02}:{:02}:{:02}.{:06}", date, at.hour, at.minute, at.second, at.microsecond);
}

std::string DurationText(std::int64_t microseconds) {
  const std::int64_t size = std::abs(microseconds);
  const std::int64_t seconds = size / 1'000'000;
  return fmt::format("{}{:02}:{:02}:{:02}.{:06}", microseconds < 0 ? "-" : "", seconds / 3600, seconds / 60 % 60,
                     seconds % 60, size % 1'000'000);
}

boost::json::value ShowJsonPatch(std::string_view patch) {
  constexpr std::array kEditNames{"replace", "insert", "remove"};
  boost::json::array edits;
  for (Cursor in(patch); !in.empty();) {
    const char* const edit = kEditNames.at(in.Byte());
    edits.push_back(
        boost::json::object{{"edit", edit}, {"path", TextOrHex(in.Sized())}, {"json", TextOrHex(in.Sized())}});
  }
  return boost::json::object{{"json_patch", std::move(edits)}};
}

boost::json::value ShowValue(const Value& value, ColumnType type) {
  switch (value.kind) {
    case ValueKind::kNotLogged: return boost::json::object{{"not_logged", true}};
    case ValueKind::kNull: return nullptr;
    case ValueKind::kInteger:
      if (type == ColumnType::kInteger) return value.number;
      return static_cast<std::uint64_t>(value.number);
    case ValueKind::kReal: return value.real();
    case ValueKind::kDateTime: return boost::json::string(MomentText(value.moment(), type));
    case ValueKind::kTime: return boost::json::string(DurationText(value.number));
    case ValueKind::kJsonPatch: return ShowJsonPatch(value.bytes);
    default: return TextOrHex(value.bytes);
  }
}

class ChangePrinter {
 public:
  explicit ChangePrinter(std::ostream& out) : out_(out) {}

  void Print(const staging::Segment& segment) {
    heading_["segment"] = segment.number;
    staging::ChangeReader changes(segment.records);
    while (const std::optional<Change> change = changes.Next()) std::visit(*this, *change);
  }

  void operator()(const TransactionStart& start) {
    const std::optional<Gtid>& gtid = start.id.gtid;
    GtidSet only;
    if (gtid) only.Add(*gtid);
    heading_["gtid"] = gtid ? boost::json::value(only.ToString()) : boost::json::value();
    heading_["file_number"] = start.id.file_number;
    heading_["offset"] = start.id.offset;
    heading_["time"] = MomentText(DateTime::FromUnixMicroseconds(start.time), ColumnType::kTimestamp);
  }

  void operator()(const TableShape& shape) { shapes_[shape.slot] = shape; }

  void operator()(const RowChanges& rows) {
    constexpr std::array kOperationNames{"insert", "update", "delete"};
    const TableShape& shape = shapes_.at(rows.slot);
    if (rows.images.empty()) return (*this)(Gap{shape.name.ToString() + " got rows that the binlog does not describe"});
    for (Cursor in(rows.images); !in.empty() && out_;) {
      const auto next_image = [&] {
        boost::json::array image;
        for (const LoggedColumn& column : shape.columns) image.push_back(ShowValue(ReadValue(in), column.type));
        return image;
      };
      boost::json::object line = StartLine(kOperationNames.at(static_cast<std::size_t>(rows.operation)));
      line["database"] = shape.name.database;
      line["table"] = shape.name.table;
      if (rows.operation != RowOperation::kInsert) line["before"] = next_image();
      if (rows.operation != RowOperation::kDelete) line["after"] = next_image();
      out_ << boost::json::serialize(line) << '\n';
    }
  }

  void operator()(const Statement& statement) {
    boost::json::object line = StartLine("statement");
    line["database"] = statement.session.database;
    line["text"] = TextOrHex(statement.text);
    out_ << boost::json::serialize(line) << '\n';
  }

  void operator()(const Gap& gap) {
    boost::json::object line = StartLine("gap");
    line["reason"] = gap.reason;
    out_ << boost::json::serialize(line) << '\n';
  }

 private:
  [[nodiscard]] boost::json::object StartLine(const char* type) const {
    boost::json::object line = heading_;
    line["type"] = type;
    return line;
  }

  std::ostream& out_;
  boost::json::object heading_;
  std::map<std::uint32_t, TableShape> shapes_;
};

}  // namespace

void Inspect(const Config& config, const std::string& staging_connection, std::ostream& out) {
  constexpr std::size_t kFetchBytes = std::size_t{4} << 20;
  staging::Reader reader(staging_connection, config.name);
  const staging::Contents contents = reader.Describe();
  ChangePrinter printer(out);
  for (std::int64_t after = contents.reclaimed_through; after < contents.complete_through && out;) {
    try {
      for (const staging::Segment& segment : reader.Fetch(contents.epoch, after, kFetchBytes)) {
        printer.Print(segment);
        after = segment.number;
      }
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kSuperseded) throw;
      // A running loader may have overtaken the listing.
      const staging::Contents now = reader.Describe();
      if (now.epoch != contents.epoch || now.reclaimed_through <= after) throw;
      after = now.reclaimed_through;
    }
  }
  out.flush();
}

}  // namespace binlogsync
