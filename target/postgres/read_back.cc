#include "target/postgres/read_back.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "common/model/cells.h"
#include "target/lenient_encoder.h"
#include "target/postgres/bookkeeping.h"
#include "target/postgres/row_buffers.h"
#include "target/postgres/sql_list.h"

namespace binlogsync::postgres {
namespace {

constexpr std::int64_t kPagesInPiece = 4096;

// Whether the column hands back the very bytes that it was given. Others round, pad, cast or print anew.
bool KeepsCells(const LayoutColumn& column, const BoundColumn& bound) {
  const std::string& base = bound.actual.base_type;
  if (bound.needs_cast() || base == "jsonb" || base == "character") return false;
  if (column.type_override.empty() && bound.actual.type == DeclaredType(column)) return true;
  return base == "character varying" || (bound.actual.type == base && base != "numeric");
}

class PostgresReadBack final : public ReadBack {
 public:
  explicit PostgresReadBack(const Config& config) : connection_(ConnectToTarget(config)) {}

  void Open(const Layout& layout) override {
    try {
      // The lock comes before the snapshot, which would show a table that was truncated or replaced since as empty.
      connection_.Execute(
          fmt::format("BEGIN ISOLATION LEVEL REPEATABLE READ; LOCK TABLE {} IN ACCESS SHARE MODE; "
                      "SELECT FROM binlogsync.target_format; SAVEPOINT opened",
                      SqlName(layout)));
    } catch (const ServerError& error) {
      if (IsTransient(error.code())) throw;
      Close();
      Bind(connection_, layout);  // Tells best what is missing.
      throw;
    }
    table_ = Bind(connection_, layout);
    encoder_ = MakeRowEncoder(layout, table_.wires());
    as_text_ = AllPlaces(table_);
    std::erase_if(as_text_,
                  [&](std::uint32_t place) { return KeepsCells(layout.columns[place], table_.columns[place]); });
  }

  void Close() override { connection_.Execute("ROLLBACK"); }

  std::vector<std::string> Split() override {
    // Before PostgreSQL 14, a range of pages is found by reading them all.
    if (table_.placement.on_greenplum() || std::stoi(connection_.ServerParameter("server_version")) < 14) return {""};
    const std::int64_t pages =
        connection_.Run("SELECT pg_relation_size($1::regclass) / current_setting('block_size')::int", {table_.sql_name})
            .Integer(0, 0);
    std::vector<std::string> pieces{""};
    for (std::int64_t page = kPagesInPiece; page < pages; page += kPagesInPiece) {
      pieces.back() += fmt::format("{}ctid < '({},0)'", pieces.back().empty() ? "" : " AND ", page);
      pieces.push_back(fmt::format("ctid >= '({},0)'", page));
    }
    return pieces;
  }

  void Read(const std::string& piece, const std::function<void(std::string_view)>& visit) override {
    const std::string selected = Listed(AllPlaces(table_), [&](std::uint32_t place) {
      const BoundColumn& column = table_.columns[place];
      return IsText(place) ? AsText(column.sql_name, column) : column.sql_name;
    });
    std::size_t skipped = kCopyHeader.size();
    connection_.CopyOut(fmt::format("COPY (SELECT {} FROM {}{}{}) TO STDOUT (FORMAT binary)", selected, table_.sql_name,
                                    piece.empty() ? "" : " WHERE ", piece),
                        [&](std::string_view message) {
                          // A row starts with its number of cells, and the trailer is such a number alone.
                          message.remove_prefix(std::min(std::exchange(skipped, 0) + 2, message.size()));
                          if (!message.empty()) visit(message);
                        });
  }

  RowEncoder& encoder() override { return *encoder_; }

  [[nodiscard]] bool encodes_comparably() const override { return as_text_.empty(); }

  void MakeComparable(std::vector<std::string>& rows) override {
    std::vector<std::vector<std::string_view>> cells(rows.size());
    for (std::size_t row = 0; row < rows.size(); ++row) SplitCells(rows[row], cells[row]);
    std::vector<std::vector<std::string>> converted;
    converted.reserve(as_text_.size());
    for (const std::uint32_t place : as_text_) {
      std::vector<std::string_view*> given;
      for (std::vector<std::string_view>& row : cells) {
        if (row[place] != kNullCell && !UnfitContents(row[place])) given.push_back(&row[place]);
      }
      std::vector<std::string>& texts = converted.emplace_back();
      if (!given.empty()) Convert(place, given, texts);
      for (std::size_t at = 0; at < given.size(); ++at) *given[at] = texts[at];
    }
    for (std::size_t row = 0; row < rows.size(); ++row) {
      std::string joined;
      for (const std::string_view cell : cells[row]) joined += cell;
      rows[row] = std::move(joined);
    }
  }

  std::string Print(std::uint32_t column, std::string_view cell) override {
    return IsText(column) ? std::string(CellBytes(cell)) : PrintWire(column, cell);
  }

 private:
  [[nodiscard]] bool IsText(std::uint32_t place) const { return std::ranges::binary_search(as_text_, place); }

  [[nodiscard]] std::string AsText(const std::string& value, const BoundColumn& column) const {
    const std::string text = WithAllDigits(value, column.actual, table_.placement.on_greenplum()) + "::text";
    // With no scale of its own, the column has each value in the scale that the source's column had at the time.
    return column.actual.type == "numeric" ? fmt::format("regexp_replace({}, '([.].*[1-9])0+$|[.]0+$', E'\\\\1')", text)
                                           : text;
  }

  std::string PrintWire(std::uint32_t column, std::string_view cell) {
    return PrintWireCell(connection_, table_.columns[column].wire.type, cell);
  }

  // Has the server make of the cells what an INSERT would, and appends the comparable ones to `out`.
  void Convert(std::uint32_t place, std::span<std::string_view* const> cells, std::vector<std::string>& out) {
    const BoundColumn& column = table_.columns[place];
    ColumnArrays arrays(table_, {place});
    for (const std::string_view* cell : cells) arrays.Add(*cell);
    try {
      const Result texts = connection_.Run(
          fmt::format("SELECT {} FROM unnest($1::{}[]) s(c{})", AsText(GivenAsStored(table_, place), column),
                      UnsizedType(ArrayElementWire(column.wire).type), place),
          {Param::Binary(arrays.Take()[0])});
      for (int row = 0; row < texts.rows(); ++row) AppendCell(out.emplace_back(), texts.Bytes(row, 0));
    } catch (const ServerError& error) {
      if (!error.sql_state().starts_with("22") && !error.sql_state().starts_with("23")) throw;
      connection_.Execute("ROLLBACK TO opened");
      if (cells.size() == 1) return AppendUnfitCell(out.emplace_back(), UnfitContentsOf(PrintWire(place, *cells[0])));
      Convert(place, cells.first(cells.size() / 2), out);
      Convert(place, cells.subspan(cells.size() / 2), out);
    }
  }

  Connection connection_;
  BoundTable table_;
  std::unique_ptr<RowEncoder> encoder_;
  Places as_text_;  // The columns that are compared as the server prints them.
};

}  // namespace

std::string PrintWireCell(Connection& connection, const std::string& type, std::string_view cell) {
  const std::string_view bytes = CellBytes(cell);
  // The server would refuse malformed JSON. That of jsonb is led by a version.
  if (type == "text" || type.starts_with("json")) return std::string(bytes.substr(type == "jsonb" ? 1 : 0));
  return connection.Run(fmt::format("SELECT $1::{}::text", UnsizedType(type)), {Param::Binary(bytes)}).Text(0, 0);
}

std::unique_ptr<ReadBack> OpenPostgresReadBack(const Config& config) {
  return std::make_unique<PostgresReadBack>(config);
}

}  // namespace binlogsync::postgres
