#include "target/mysql/requests.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/model/cells.h"
#include "target/mysql/literals.h"
#include "target/sql/values.h"

namespace binlogsync::mysql {
namespace {

constexpr std::size_t kMostRequestBytes = std::size_t{1} << 20;
constexpr std::size_t kMostRequestRows = 1024;
constexpr std::size_t kMostArguments = 16384;
constexpr std::size_t kLeastPreparedRows = 64;
constexpr std::size_t kLeastPreparedBytes = std::size_t{32} << 10;
constexpr std::size_t kBytesAroundValue = 4;

class RequestBuilder {
 public:
  RequestBuilder(const sql::Statement& statement, std::size_t packet_bytes)
      : statement_(statement), packet_bytes_(packet_bytes) {
    for (const sql::Parameter& parameter : statement.parameters) {
      const std::string& type = parameter.column.type;
      const bool has_empty_label = type.starts_with("enum(''") && (type[7] == ',' || type[7] == ')');
      is_json_.push_back(!parameter.is_compared && type == "json");
      lacks_empty_label_.push_back(!parameter.is_compared && type.starts_with("enum(") && !has_empty_label &&
                                   type.find(",'',") == std::string::npos && !type.ends_with(",'')"));
    }
  }

  Request Build(sql::Rows rows, bool prepares) {
    request_ = {.sql = statement_.head, .rows = rows.size()};
    for (const std::string_view& row : rows) {
      if (&row != rows.data()) request_.sql += statement_.separator;
      SplitCells(row, cells_);
      for (std::size_t at = 0; at < statement_.parameters.size(); ++at) Add(at, prepares);
      request_.sql += statement_.after;
    }
    request_.sql += statement_.tail;
    return std::move(request_);
  }

 private:
  void Add(std::size_t at, bool prepares) {
    const sql::Parameter& parameter = statement_.parameters[at];
    const std::string_view cell = cells_[parameter.cell];
    request_.sql += parameter.before;
    if (lacks_empty_label_[at] && cell != kNullCell && CellBytes(cell).empty()) ++request_.invalid_enums;
    const std::string numbers = is_json_[at] ? ExactJsonNumbers(CellBytes(cell)) : "";
    if (!numbers.empty()) request_.sql += "JSON_REPLACE(";
    const bool fits = prepares && !parameter.is_compared ? Bind(parameter.column, cell)
                                                         : AppendLiteral(parameter.column, cell, request_.sql);
    if (!numbers.empty()) request_.sql.append(numbers).push_back(')');
    if (!fits && !parameter.is_compared) {
      request_.refusal = fmt::format("the character set {} of column {} lacks a character", parameter.column.charset,
                                     parameter.column.name);
    }
  }

  bool Bind(const sql::ActualColumn& column, std::string_view cell) {
    using Type = Request::Argument::Type;
    using sql::Form;
    request_.sql += '?';
    std::string_view bytes = CellBytes(cell);
    Type type = column.form >= Form::kBytes ? Type::kBytes : Type::kUtf8;
    std::int64_t number = 0;
    if (cell == kNullCell) {
      type = Type::kNull;
    } else if (column.form <= Form::kDouble) {
      type = column.form == Form::kInteger    ? Type::kSigned
             : column.form == Form::kUnsigned ? Type::kUnsigned
                                              : Type::kDouble;
      number = sql::IntegerOf(bytes);
      bytes = {reinterpret_cast<const char*>(&number), sizeof number};
    } else if (!column.charset.empty()) {
      if (column.charset != "utf8mb4" || bytes.starts_with(sql::kRawText)) type = Type::kBytes;
      const std::optional<std::string_view> stored = StoredText(column, bytes, scratch_);
      if (!stored) return false;
      bytes = *stored;
    }
    if (bytes.size() > packet_bytes_) {
      request_.refusal = fmt::format("column {} has a value of {} bytes, and max_allowed_packet is {}", column.name,
                                     bytes.size(), packet_bytes_);
    }
    request_.arguments.push_back({type, bytes.size()});
    request_.bytes += bytes;
    return true;
  }

  const sql::Statement& statement_;
  std::size_t packet_bytes_;
  std::vector<bool> is_json_;
  std::vector<bool> lacks_empty_label_;
  Request request_;
  std::vector<std::string_view> cells_;
  std::string scratch_;
};

}  // namespace

std::vector<Request> PlanRequests(const sql::Statement& statement, sql::Rows rows, std::size_t packet_bytes) {
  const std::size_t parameters = std::max<std::size_t>(statement.parameters.size(), 1);
  const bool stores = std::ranges::count(statement.parameters, false, &sql::Parameter::is_compared) != 0;
  const std::size_t most_rows = statement.separator.empty() ? 1
                                : stores                    ? std::min(kMostRequestRows, kMostArguments / parameters)
                                                            : 4 * kMostRequestRows;
  // Text may take four times the bytes in UTF-32, and twice that in hex.
  const std::size_t most_bytes = std::min(kMostRequestBytes, packet_bytes / 8);
  RequestBuilder builder(statement, packet_bytes);
  std::vector<Request> requests;
  while (!rows.empty()) {
    std::size_t count = 1;
    std::size_t bytes = rows[0].size();
    for (; count < std::min(most_rows, rows.size()) &&
           bytes + rows[count].size() + count * parameters * kBytesAroundValue <= most_bytes;
         ++count) {
      bytes += rows[count].size();
    }
    const bool prepares = stores && (count >= kLeastPreparedRows || bytes >= std::min(kLeastPreparedBytes, most_bytes));
    if (prepares) count = std::bit_floor(count);  // So that few statements serve.
    requests.push_back(builder.Build(rows.first(count), prepares));
    rows = rows.subspan(count);
  }
  return requests;
}

std::string WithLiterals(const sql::Statement& statement, sql::Rows rows) {
  return RequestBuilder(statement, 0).Build(rows, /*prepares=*/false).sql;
}

}  // namespace binlogsync::mysql
