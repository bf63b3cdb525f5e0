#include "target/postgres/row_sql.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "target/postgres/sql_list.h"

namespace binlogsync::postgres {
namespace {

// The parameters as rows of a relation `s`.
class Given {
 public:
  explicit Given(const BoundTable& table) : table_(table) {}

  // The columns are named by `prefix` and their place.
  Given& Add(const Places& places, char prefix = 'c') {
    for (const std::uint32_t place : places) {
      Add(fmt::format("{}{}", prefix, place), ArrayElementWire(table_.columns[place].wire).type);
    }
    return *this;
  }

  Given& Add(const std::string& name, const std::string& type) {
    arrays_.push_back(fmt::format("${}::{}[]", arrays_.size() + 1, UnsizedType(type)));
    names_.push_back(name);
    return *this;
  }

  [[nodiscard]] std::string Sql() const {
    return fmt::format("unnest({}) s({})", Listed(arrays_, std::identity()), Listed(names_, std::identity()));
  }

 private:
  const BoundTable& table_;
  std::vector<std::string> arrays_;
  std::vector<std::string> names_;
};

// A given value in the column's type. Assignment checks the length, where a cast would cut the value in silence.
std::string GivenValue(const BoundTable& table, std::uint32_t place, char prefix = 'c') {
  const BoundColumn& column = table.columns[place];
  std::string value = fmt::format("s.{}{}", prefix, place);
  if (ArrayElementWire(column.wire) != column.wire) value += "::" + column.wire.type;
  return column.needs_cast() ? value + "::" + UnsizedType(column.actual.base_type) : value;
}

// A given value as the column would hold it, rounding included.
std::string GivenAsStored(const BoundTable& table, std::uint32_t place, char prefix = 'c') {
  const ActualColumn& actual = table.columns[place].actual;
  const bool rounds = actual.type != actual.base_type && !actual.type.starts_with("character");
  return GivenValue(table, place, prefix) + (rounds ? "::" + actual.type : "");
}

std::string SameValue(const BoundTable& table, std::uint32_t place, char prefix = 'c') {
  const BoundColumn& column = table.columns[place];
  const std::string stored = "t." + column.sql_name;
  const std::string given = GivenAsStored(table, place, prefix);
  const std::string same = fmt::format("{} = {}", stored, given);
  return column.digested ? fmt::format("{} = {} AND {}", Digest(stored), Digest(given), same) : same;
}

std::string SameKey(const BoundTable& table, char prefix = 'c') {
  return Listed(
      table.key, [&](std::uint32_t place) { return SameValue(table, place, prefix); }, " AND ");
}

std::string ColumnNames(const BoundTable& table) {
  return Listed(table.columns, [](const BoundColumn& column) { return column.sql_name; });
}

Places PlacesOutsideKey(const BoundTable& table) {
  Places places = AllPlaces(table);
  std::erase_if(places, [&](std::uint32_t place) { return std::ranges::find(table.key, place) != table.key.end(); });
  return places.empty() ? table.key : places;  // An UPDATE must set something.
}

std::string PatchedValue(const BoundTable& table, std::uint32_t place) {
  return fmt::format("CASE substr(s.mask, {}, 1) WHEN '1' THEN {} ELSE t.{} END", place + 1, GivenValue(table, place),
                     table.columns[place].sql_name);
}

std::string GivenPatches(const BoundTable& table) {
  return Given(table).Add(AllPlaces(table)).Add(table.key, 'k').Add("mask", "text").Sql();
}

bool IsInteger(const std::string& type) { return type == "smallint" || type == "integer" || type == "bigint"; }

// NULL matches NULL, in a form that a hash join can use. Other types are compared as text, because they have no
// equality, or one that takes distinct values (0 and -0, JSON's 1 and 1.0) for the same.
std::string IdenticalValue(const BoundTable& table, std::uint32_t place) {
  const BoundColumn& column = table.columns[place];
  const std::string& type = column.actual.base_type;
  constexpr std::array<std::string_view, 6> kExact{"numeric", "text", "character varying", "bytea", "date", "uuid"};
  const bool exact = IsInteger(type) || type.starts_with("timestamp") || std::ranges::count(kExact, type) != 0;
  const std::string_view cast = exact ? "" : "::text";
  const std::string given = GivenAsStored(table, place);
  return column.actual.not_null ? fmt::format("t.{0}{2} = {1}{2}", column.sql_name, given, cast)
                                : fmt::format("ARRAY[t.{0}{2}] = ARRAY[{1}{2}]", column.sql_name, given, cast);
}

}  // namespace

Places AllPlaces(const BoundTable& table) {
  Places places(table.columns.size());
  std::iota(places.begin(), places.end(), 0);
  return places;
}

std::string UnsizedType(const std::string& type) {
  if (type == "bit") return "\"bit\"";
  return type == "character" ? "bpchar" : type;
}

// There are no arrays of arrays.
Wire ArrayElementWire(const Wire& wire) { return wire.type.ends_with("[]") ? kTextWire : wire; }

// Doubled, because the known ways to make two values with one MD5 do not survive that.
std::string Digest(const std::string& expression) { return fmt::format("md5({0} || {0})", expression); }

std::string CopySql(const BoundTable& table) {
  return fmt::format("COPY {} ({}) FROM STDIN (FORMAT binary)", table.sql_name, ColumnNames(table));
}

std::string InsertSql(const BoundTable& table) {
  const Places all = AllPlaces(table);
  return fmt::format("INSERT INTO {} ({}) SELECT {} FROM {}", table.sql_name, ColumnNames(table),
                     Listed(all, [&](std::uint32_t place) { return GivenValue(table, place); }),
                     Given(table).Add(all).Sql());
}

std::string InsertMissingSql(const BoundTable& table) {
  // OFFSET keeps it a probe for each row: a join could choose to scan the table as it grows.
  return fmt::format("{} WHERE NOT EXISTS (SELECT FROM {} t WHERE {} OFFSET 0)", InsertSql(table), table.sql_name,
                     SameKey(table));
}

std::string UpdateSql(const BoundTable& table) {
  const auto assign = [&](std::uint32_t place) {
    return fmt::format("{} = {}", table.columns[place].sql_name, GivenValue(table, place));
  };
  return fmt::format("UPDATE {} t SET {} FROM {} WHERE {}", table.sql_name, Listed(PlacesOutsideKey(table), assign),
                     Given(table).Add(AllPlaces(table)).Sql(), SameKey(table));
}

std::string DeleteSql(const BoundTable& table) {
  return fmt::format("DELETE FROM {} t USING {} WHERE {}", table.sql_name, Given(table).Add(table.key).Sql(),
                     SameKey(table));
}

std::string PatchSql(const BoundTable& table) {
  const auto assign = [&](std::uint32_t place) {
    return fmt::format("{} = {}", table.columns[place].sql_name, PatchedValue(table, place));
  };
  return fmt::format("UPDATE {} t SET {} FROM {} WHERE {}", table.sql_name, Listed(PlacesOutsideKey(table), assign),
                     GivenPatches(table), SameKey(table, 'k'));
}

std::string RewriteSql(const BoundTable& table) {
  std::string names = ColumnNames(table);
  std::string values = Listed(AllPlaces(table), [&](std::uint32_t place) { return PatchedValue(table, place); });
  for (const std::string& extra : table.extra_columns) {
    names += ", " + extra;
    values += ", t." + extra;
  }
  // Counting the deleted rows first finishes the DELETE before the INSERT starts.
  return fmt::format(
      "WITH gone AS (DELETE FROM {0} t USING {1} WHERE {2} RETURNING {3}) "
      "INSERT INTO {0} ({4}) SELECT * FROM gone WHERE (SELECT count(*) FROM gone) > 0",
      table.sql_name, GivenPatches(table), SameKey(table, 'k'), values, names);
}

std::string DeleteCopiesSql(const BoundTable& table, bool few_rows) {
  const Places all = AllPlaces(table);
  std::string condition = Listed(
      all, [&](std::uint32_t place) { return IdenticalValue(table, place); }, " AND ");
  const auto integer = std::ranges::find_if(
      table.columns, [](const BoundColumn& column) { return IsInteger(column.wire.type) && !column.needs_cast(); });
  if (few_rows && integer != table.columns.end()) {
    condition += fmt::format(" AND (t.{0} = ANY(${1}::{2}[]) OR t.{0} IS NULL)", integer->sql_name,
                             integer - table.columns.begin() + 1, integer->wire.type);
  }
  return fmt::format(
      "DELETE FROM {0} d USING (SELECT t.tableoid AS part, t.ctid AS place, s.copies, "
      "row_number() OVER (PARTITION BY s.number) AS copy FROM {0} t "
      "JOIN (SELECT *, row_number() OVER () AS number FROM {1}) s ON {2}) m "
      "WHERE m.copy <= m.copies AND d.ctid = m.place AND d.tableoid = m.part",
      table.sql_name, Given(table).Add(all).Add("copies", "bigint").Sql(), condition);
}

std::string LookupExpression(const BoundColumn& column, const std::string& qualifier) {
  const std::string value = qualifier + column.sql_name;
  return column.fold_function.empty() ? value : fmt::format("md5({}({}))", column.fold_function, value);
}

std::string LookupSql(const BoundTable& table, const Places& by, bool by_collation, const Places& wanted) {
  const auto matches = [&](std::uint32_t place) {
    const BoundColumn& column = table.columns[place];
    if (!by_collation || column.fold_function.empty()) return SameValue(table, place);
    return fmt::format("{} = md5(s.c{})", LookupExpression(column, "t."), place);
  };
  const auto selected = [&](std::uint32_t place) {
    return fmt::format("t.{}::{}", table.columns[place].sql_name, UnsizedType(table.columns[place].wire.type));
  };
  return fmt::format("SELECT {} FROM {} t, {} WHERE {}", Listed(wanted, selected), table.sql_name,
                     Given(table).Add(by).Sql(), Listed(by, matches, " AND "));
}

}  // namespace binlogsync::postgres
