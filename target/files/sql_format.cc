#include <algorithm>
#include <charconv>

#include "common/model/cells.h"
#include "common/mysql/connection.h"
#include "target/files/sql_text.h"

namespace binlogsync::files {
namespace {

// Well below the 4 MB that MySQL 5.7 takes by default.
constexpr std::size_t kStatementBytes = std::size_t{256} << 10;

// The modes take every value that a source can hold.
std::string SessionSettings(const Style& style) {
  return "SET NAMES " + std::string(style.charset == nullptr ? "utf8mb4" : style.charset->name()) +
         ", time_zone = '+00:00', sql_mode = 'NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES', autocommit = 0;\n";
}

class SqlPrinter final : public RowPrinter {
 public:
  SqlPrinter(const Layout& layout, const Style& style) : style_(style), table_(SqlName(layout)), key_(layout.key) {
    for (const LayoutColumn& column : layout.columns) {
      if (layout.key.empty()) key_.push_back(names_.size());
      insert_ += (names_.empty() ? "" : ", ") + mysql::QuoteName(column.name);
      names_.push_back(mysql::QuoteName(column.name));
      literals_.emplace_back(column, style);
    }
    insert_ = "INSERT INTO " + table_ + " (" + insert_ + ") VALUES\n(";
  }

  void AppendHead(std::string& out) override { out += SessionSettings(style_); }
  void AppendTail(std::string& out) override { out += "COMMIT;\n"; }

  void AppendRows(std::span<const std::string_view> rows, std::string& out) override {
    while (!rows.empty()) {
      const std::size_t start = out.size();
      for (; !rows.empty() && out.size() - start < kStatementBytes; rows = rows.subspan(1)) {
        out += out.size() == start ? std::string_view(insert_) : ",\n(";
        std::string_view row = rows.front();
        for (SqlLiteral& literal : literals_) {
          literal.Append(TakeCell(row), out);
          out += row.empty() ? ")" : ", ";
        }
      }
      out += ";\n";
    }
  }

  void AppendChanges(Change change, std::span<const std::string_view> rows, std::string& out) override {
    for (std::size_t row = 0; change != Change::kInsert && row < rows.size(); ++row) {
      SplitCells(rows[row], cells_);
      out.append(change == Change::kUpdate ? "UPDATE " : "DELETE FROM ").append(table_);
      for (std::size_t place = 0; change == Change::kUpdate && place < cells_.size(); ++place) {
        literals_[place].Append(cells_[place], out.append(place == 0 ? " SET " : ", ").append(names_[place]) += " = ");
      }
      for (const std::uint32_t place : key_) {
        literals_[place].AppendMatch(names_[place], cells_[place], out += place == key_.front() ? " WHERE " : " AND ");
      }
      out += " LIMIT 1;\n";
    }
    if (change == Change::kInsert || change == Change::kUpsert) AppendRows(rows, out);
  }

 private:
  const Style& style_;
  std::string table_;
  std::vector<std::uint32_t> key_;  // All columns, if the table has none.
  std::vector<std::string> names_;
  std::vector<SqlLiteral> literals_;
  std::string insert_;
  std::vector<std::string_view> cells_;
};

// The server reads a float by way of a double, and -0 with no exponent as an integer.
void AppendRealLiteral(std::string_view digits, bool is_float, std::string& out) {
  std::array<char, 32> widened{};
  if (float number = 0; is_float && std::from_chars(digits.begin(), digits.end(), number).ec == std::errc()) {
    digits = {widened.begin(), std::to_chars(widened.begin(), widened.end(), static_cast<double>(number)).ptr};
  }
  out.append(digits).append(digits.find('e') == std::string_view::npos ? "e0" : "");
}

}  // namespace

bool CanQuote(std::string_view text, const Style& style, std::string& scratch) {
  return style.CanEncode(text, scratch) &&
         (scratch.empty() || std::ranges::count(scratch, '\\') == std::ranges::count(text, '\\'));
}

void AppendSqlQuoted(std::string_view text, std::string& out) {
  out += '\'';
  for (const char character : text) {
    switch (character) {
      case '\'': out += "''"; break;
      case '\\': out += "\\\\"; break;
      case '\n': out += "\\n"; break;
      case '\r': out += "\\r"; break;
      case '\0': out += "\\0"; break;
      default: out += character;
    }
  }
  out += '\'';
}

std::string SqlName(const Layout& table) { return mysql::QuoteName(TableName{table.schema, table.name}); }

void SqlLiteral::Append(std::string_view cell, std::string& out) {
  const std::string_view bytes = CellBytes(cell);
  const CellKind kind = printer_.kind();
  const auto append_hex = [&](std::string_view lead) {
    AppendHex(bytes, out += lead);
    out += '\'';
  };
  if (cell == kNullCell) {
    out += "NULL";
  } else if (type_ == ColumnType::kFloat || type_ == ColumnType::kDouble) {
    AppendRealLiteral(bytes, type_ == ColumnType::kFloat, out);
  } else if (kind <= CellKind::kDecimal) {
    out += bytes;
  } else if (kind == CellKind::kBytes || kind == CellKind::kGeometry) {
    append_hex("X'");
  } else if (kind == CellKind::kText && !CanQuote(bytes, style_, scratch_)) {
    append_hex("_utf8mb4 X'");
  } else {
    AppendSqlQuoted(printer_.Print(cell), out);
  }
}

void SqlLiteral::AppendMatch(std::string_view name, std::string_view cell, std::string& out) {
  if (cell == kNullCell) {
    out.append(name) += " IS NULL";
  } else if (type_ == ColumnType::kJson) {
    // MariaDB, whose JSON is text, passes over such comments.
    Append(cell, out.append(name) += " = /*!50708 CAST(*/ ");
    out += " /*!50708 AS JSON)*/";
  } else {
    Append(cell, out.append(name) += " = ");
  }
  // Even a binary collation may ignore trailing spaces.
  if (cell != kNullCell && (type_ == ColumnType::kVarchar || type_ == ColumnType::kText)) {
    Append(cell, out.append(" AND CHAR_LENGTH(").append(name) += ") = CHAR_LENGTH(");
    out += ')';
  }
}

const Format kSqlFormat{
    .make_printer = [](const Layout& layout, const Style& style) -> std::unique_ptr<RowPrinter> {
      return std::make_unique<SqlPrinter>(layout, style);
    },
    .append_event =
        [](const Event& event, const Style& style, std::string& out) {
          if (event.kind > Event::Kind::kCommit) {
            out += DdlOf(event, style);
          } else {
            out += "-- " + EventAsJson(event, style) + (event.kind == Event::Kind::kCommit ? "\nCOMMIT;\n" : "\n");
          }
        },
    .start_of_changes = SessionSettings,
};

}  // namespace binlogsync::files
