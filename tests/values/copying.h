#pragma once

#include <fmt/core.h>

#include <functional>
#include <string>
#include <vector>

#include "common/postgres/connection.h"
#include "target/postgres/types.h"
#include "tests/support/servers.h"

namespace binlogsync::test {

// Every column as it is, with the table's key.
inline Layout PlainLayout(const Table& table) {
  Layout layout{.source = table.name};
  for (const Column& column : table.columns) {
    layout.columns.push_back({column.name, column, static_cast<std::uint32_t>(layout.columns.size())});
  }
  for (const std::size_t place : table.Key()) layout.key.push_back(place);
  return layout;
}

// A temporary table `t` with a layout's declared types, filled by binary COPY.
class TargetCopy {
 public:
  explicit TargetCopy(const Layout& layout) : columns_(layout.columns.size()) {
    std::string columns;
    for (const LayoutColumn& column : layout.columns) {
      columns += fmt::format("{}{} {}", columns.empty() ? "" : ", ", column.name, postgres::DeclaredType(column));
    }
    Target().Execute(fmt::format("DROP TABLE IF EXISTS t; CREATE TEMPORARY TABLE t ({})", columns));
    const postgres::Result types = Target().Run(
        "SELECT format_type(atttypid, NULL), format_type(atttypid, atttypmod), atttypid::int8 FROM pg_attribute"
        " WHERE attrelid = 't'::regclass AND attnum > 0 ORDER BY attnum");
    std::vector<postgres::Wire> wires;
    for (int place = 0; place < types.rows(); ++place) {
      wires.push_back(postgres::WireFor(layout.columns[place], types.Text(place, 0)));
      if (wires.back().oid != types.Integer(place, 2) ||
          postgres::DeclaredType(layout.columns[place]) != types.Text(place, 1)) {
        throw std::logic_error("no wire for " + types.Text(place, 1) + ", or it is declared otherwise");
      }
    }
    encoder_ = postgres::MakeRowEncoder(layout, wires);
  }

  static postgres::Connection& Target() {
    static postgres::Connection target = SharedPostgres().Connect(SharedPostgres().CreateDatabase());
    return target;
  }

  void Add(std::span<const Value> row) {
    AppendBigEndian(rows_, columns_, 2);
    encoder_->EncodeRow(row, rows_, &altered_);
  }

  // Copies the rows that were added, and returns the text of `expression` for each, in order.
  std::vector<std::string> Read(std::string_view expression) {
    Target().StartCopy("COPY t FROM STDIN (FORMAT binary)");
    Target().PutCopyData(std::string("PGCOPY\n\xFF\r\n").append(9, '\0') + std::exchange(rows_, "") + "\xFF\xFF");
    Target().EndCopy();
    const postgres::Result result = Target().Run(fmt::format("SELECT coalesce(({})::text, 'NULL') FROM t", expression));
    std::vector<std::string> texts;
    texts.reserve(result.rows());
    for (int row = 0; row < result.rows(); ++row) texts.push_back(result.Text(row, 0));
    return texts;
  }

  [[nodiscard]] const std::vector<AlteredValue>& altered() const { return altered_; }

 private:
  std::size_t columns_;
  std::unique_ptr<RowEncoder> encoder_;
  std::string rows_;
  std::vector<AlteredValue> altered_;
};

}  // namespace binlogsync::test
