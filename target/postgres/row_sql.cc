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

  // With a further column `number` that counts the rows.
  [[nodiscard]] std::string NumberedSql() const {
    return fmt::format("unnest({}) WITH ORDINALITY s({}, number)", Listed(arrays_, std::identity()),
                       Listed(names_, std::identity()));
  }

  [[nodiscard]] std::string Sql() const {
    if (!table_.given_in.empty()) return fmt::format("{} s({})", table_.given_in, Listed(names_, std::identity()));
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

// PostgreSQL reads a whole index, and each given row for each of its entries, if the statistics say that the table is
// empty. It considers that only for the order of a merge join, which ANY rules out.
std::string Probe(const BoundTable& table, const std::string& indexed, const std::string& given) {
  return table.placement.on_greenplum() ? fmt::format("{} = {}", indexed, given)
                                        : fmt::format("{} = ANY(ARRAY[{}])", indexed, given);
}

std::string SameValue(const BoundTable& table, std::uint32_t place, char prefix = 'c') {
  const BoundColumn& column = table.columns[place];
  const std::string stored = "t." + column.sql_name;
  const std::string given = GivenAsStored(table, place, prefix);
  if (!column.digested) return Probe(table, stored, given);
  return fmt::format("{} AND {} = {}", Probe(table, Digest(stored), Digest(given)), stored, given);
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

Given GivenPatches(const BoundTable& table) {
  return Given(table).Add(AllPlaces(table)).Add(table.key, 'k').Add("mask", "text");
}

Given GivenCopies(const BoundTable& table) { return Given(table).Add(AllPlaces(table)).Add("copies", "bigint"); }

// The rows of several rounds may repeat.
std::string DistinctCopies(const BoundTable& table) {
  std::string given = GivenCopies(table).Sql();
  if (table.given_in.empty()) return given;
  const std::string names = Listed(AllPlaces(table), [](std::uint32_t place) { return fmt::format("c{}", place); });
  return fmt::format(
      "(SELECT DISTINCT ON (whole) {0}, sum(copies) OVER (PARTITION BY whole) AS copies "
      "FROM (SELECT *, ROW({0})::text COLLATE \"C\" AS whole FROM {1}) s) s",
      names, given);
}

// The user's own columns, each led by a comma.
std::string ExtraNames(const BoundTable& table, std::string_view qualifier) {
  std::string names;
  for (const ActualColumn& extra : table.extra_columns)
    names += fmt::format(", {}{}", qualifier, QuoteName(extra.name));
  return names;
}

std::string PatchedValues(const BoundTable& table) {
  return Listed(AllPlaces(table), [&](std::uint32_t place) { return PatchedValue(table, place); }) +
         ExtraNames(table, "t.");
}

std::string InsertFromGiven(const BoundTable& table, const std::string& given) {
  return fmt::format("INSERT INTO {} ({}) SELECT {} FROM {}", table.sql_name, ColumnNames(table),
                     Listed(AllPlaces(table), [&](std::uint32_t place) { return GivenValue(table, place); }), given);
}

std::string SharedKeyIn(const BoundTable& table, const std::string& rest) {
  const std::string key = Listed(table.key, [&](std::uint32_t place) { return "t." + table.columns[place].sql_name; });
  return fmt::format("SELECT ROW({0})::text FROM {1} t{2} GROUP BY {0} HAVING count(*) > 1 LIMIT 1", key,
                     table.sql_name, rest);
}

std::vector<std::string> AllTypes(const BoundTable& table) {
  std::vector<std::string> types;
  for (const BoundColumn& column : table.columns) types.push_back(column.actual.type);
  for (const ActualColumn& extra : table.extra_columns) types.push_back(extra.type);
  return types;
}

bool IsInteger(const std::string& type) { return type == "smallint" || type == "integer" || type == "bigint"; }

// Other types have no equality, or one that takes distinct values (0 and -0, JSON's 1 and 1.0) for the same.
bool ComparesExactly(const std::string& type) {
  constexpr std::array<std::string_view, 6> kExact{"numeric", "text", "character varying", "bytea", "date", "uuid"};
  return IsInteger(type) || type.starts_with("timestamp") || std::ranges::count(kExact, type) != 0;
}

// Arrays, because they hash any type, and NULL too.
std::string RowHash(const BoundTable& table, const std::function<std::string(std::uint32_t)>& value) {
  constexpr std::size_t kMostColumns = 32;
  Places places = AllPlaces(table);
  std::erase_if(places, [&](std::uint32_t place) {
    return table.columns[place].needs_cast() || !ComparesExactly(table.columns[place].actual.base_type);
  });
  if (places.empty()) return "";
  places.resize(std::min(places.size(), kMostColumns));
  return fmt::format("hash_array(ARRAY[{}])", Listed(places, [&](std::uint32_t place) {
                       const std::string& type = table.columns[place].actual.base_type;
                       const bool is_text = type == "text" || type == "character varying";
                       return fmt::format("hash_array(ARRAY[{}{}])", value(place), is_text ? " COLLATE \"C\"" : "");
                     }));
}

// NULL matches NULL, in a form that a hash join can use.
std::string IdenticalValue(const BoundTable& table, std::uint32_t place) {
  const BoundColumn& column = table.columns[place];
  const std::string_view cast = ComparesExactly(column.actual.base_type) ? "" : "::text";
  const bool on_greenplum = table.placement.on_greenplum();
  const std::string stored = WithAllDigits("t." + column.sql_name, column.actual, on_greenplum);
  const std::string given = WithAllDigits(GivenAsStored(table, place), column.actual, on_greenplum);
  return column.actual.not_null ? fmt::format("{0}{2} = {1}{2}", stored, given, cast)
                                : fmt::format("ARRAY[{0}{2}] = ARRAY[{1}{2}]", stored, given, cast);
}

std::string IdenticalRow(const BoundTable& table) {
  return Listed(
      AllPlaces(table), [&](std::uint32_t place) { return IdenticalValue(table, place); }, " AND ");
}

}  // namespace

std::string GivenAsStored(const BoundTable& table, std::uint32_t place, char prefix) {
  const ActualColumn& actual = table.columns[place].actual;
  const bool rounds = actual.type != actual.base_type && !actual.type.starts_with("character");
  return GivenValue(table, place, prefix) + (rounds ? "::" + actual.type : "");
}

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

std::string WithAllDigits(const std::string& value, const ActualColumn& column, bool on_greenplum) {
  if (!on_greenplum) return value;
  if (column.base_type == "real" || column.base_type == "double precision") return fmt::format("float8send({})", value);
  return column.base_type == "real[]" ? fmt::format("array_send({})", value) : value;
}

std::string CopySql(const BoundTable& table) {
  return fmt::format("COPY {} ({}) FROM STDIN (FORMAT binary)", table.sql_name, ColumnNames(table));
}

std::string InsertSql(const BoundTable& table) {
  return InsertFromGiven(table, Given(table).Add(AllPlaces(table)).Sql());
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

std::string UpsertSql(const BoundTable& table) {
  const auto name = [&](std::uint32_t place) { return table.columns[place].sql_name; };
  const auto assign = [&](std::uint32_t place) { return fmt::format("{0} = excluded.{0}", name(place)); };
  return fmt::format("{} ON CONFLICT ({}) DO UPDATE SET {}", InsertSql(table), Listed(table.key, name),
                     Listed(PlacesOutsideKey(table), assign));
}

std::string InsertUnmatchedSql(const BoundTable& table) {
  return fmt::format("{} WHERE NOT EXISTS (SELECT FROM {} t WHERE {})", InsertSql(table), table.sql_name,
                     SameKey(table));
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
                     GivenPatches(table).Sql(), SameKey(table, 'k'));
}

std::string RewriteSql(const BoundTable& table) {
  // Counting the deleted rows first finishes the DELETE before the INSERT starts.
  return fmt::format(
      "WITH gone AS (DELETE FROM {0} t USING {1} WHERE {2} RETURNING {3}) "
      "INSERT INTO {0} ({4}) SELECT * FROM gone WHERE (SELECT count(*) FROM gone) > 0",
      table.sql_name, GivenPatches(table).Sql(), SameKey(table, 'k'), PatchedValues(table),
      ColumnNames(table) + ExtraNames(table, ""));
}

std::string DeleteCopiesSql(const BoundTable& table, bool few_rows) {
  std::string condition = IdenticalRow(table);
  const auto integer = std::ranges::find_if(
      table.columns, [](const BoundColumn& column) { return IsInteger(column.wire.type) && !column.needs_cast(); });
  if (few_rows && integer != table.columns.end()) {
    condition += fmt::format(" AND (t.{0} = ANY(${1}::{2}[]) OR t.{0} IS NULL)", integer->sql_name,
                             integer - table.columns.begin() + 1, integer->wire.type);
  }
  if (table.placement.on_greenplum()) {
    // A ctid is a place within one segment. With IN, the planner hashes the few places and not the table.
    return fmt::format(
        "DELETE FROM {0} d WHERE (d.gp_segment_id, d.tableoid, d.ctid) IN (SELECT segment, part, place FROM ("
        "SELECT t.gp_segment_id AS segment, t.tableoid AS part, t.ctid AS place, s.copies, "
        "row_number() OVER (PARTITION BY s.number) AS copy FROM {0} t JOIN {1} ON {2}) m WHERE m.copy <= m.copies)",
        table.sql_name, GivenCopies(table).NumberedSql(), condition);
  }
  return fmt::format(
      "DELETE FROM {0} d USING (SELECT t.tableoid AS part, t.ctid AS place, s.copies, "
      "row_number() OVER (PARTITION BY s.number) AS copy FROM {0} t "
      "JOIN (SELECT *, row_number() OVER () AS number FROM {1}) s ON {2}) m "
      "WHERE m.copy <= m.copies AND d.ctid = m.place AND d.tableoid = m.part",
      table.sql_name, DistinctCopies(table), condition);
}

std::string StoredRowHash(const BoundTable& table) {
  return RowHash(table, [&](std::uint32_t place) { return table.columns[place].sql_name; });
}

std::string DeleteCopiesByHashSql(const BoundTable& table) {
  return fmt::format(
      "DELETE FROM {0} WHERE ctid = ANY(ARRAY(SELECT m.place FROM {1}, "
      "LATERAL (SELECT t.ctid AS place FROM {0} t WHERE {2} = {3} AND {4} LIMIT s.copies) m))",
      table.sql_name, GivenCopies(table).Sql(), StoredRowHash(table),
      RowHash(table, [&](std::uint32_t place) { return GivenAsStored(table, place); }), IdenticalRow(table));
}

std::string SharedKeySql(const BoundTable& table) {
  return SharedKeyIn(table, fmt::format(", {} WHERE {}", Given(table).Add(table.key).Sql(), SameKey(table)));
}

std::string AnySharedKeySql(const BoundTable& table) { return SharedKeyIn(table, ""); }

HoldingSql::HoldingSql(const BoundTable& table) {
  const std::vector<std::string> types = AllTypes(table);
  const auto column = [&](const std::string& type) { return fmt::format("c{}", &type - types.data()); };
  const std::string definitions = Listed(types, [&](const std::string& type) { return column(type) + " " + type; });
  name = fmt::format("pg_temp.held_{:016x}", std::hash<std::string>()(definitions));
  create = fmt::format(
      "CREATE TEMP TABLE {} (number bigint, {}) WITH (appendonly = false) ON COMMIT DELETE ROWS DISTRIBUTED RANDOMLY",
      name, definitions);
  put_back = fmt::format("INSERT INTO {} ({}{}) SELECT {} FROM {}", table.sql_name, ColumnNames(table),
                         ExtraNames(table, ""), Listed(types, column), name);
  clear = "DELETE FROM " + name;
  if (table.key.empty()) {
    const std::string values = Listed(table.columns, [](const BoundColumn& each) { return "t." + each.sql_name; });
    hold = fmt::format(
        "INSERT INTO {} SELECT * FROM (SELECT row_number() OVER (PARTITION BY s.number) - s.copies, {}{} "
        "FROM {} t JOIN {} ON {}) m(beyond, {}) WHERE m.beyond > 0",
        name, values, ExtraNames(table, "t."), table.sql_name, GivenCopies(table).NumberedSql(), IdenticalRow(table),
        Listed(types, column));
    remove = fmt::format("DELETE FROM {} t USING {} WHERE {}", table.sql_name, GivenCopies(table).Sql(),
                         IdenticalRow(table));
  } else {
    const std::string given = GivenPatches(table).NumberedSql();
    hold = fmt::format("INSERT INTO {} SELECT s.number, {} FROM {} t, {} WHERE {}", name, PatchedValues(table),
                       table.sql_name, given, SameKey(table, 'k'));
    remove = DeleteSql(table);
    insert_missing =
        fmt::format("{} WHERE strpos(s.mask, '0') = 0 AND NOT EXISTS (SELECT FROM {} h WHERE h.number = s.number)",
                    InsertFromGiven(table, given), name);
  }
}

std::string LookupExpression(const BoundColumn& column, const std::string& qualifier) {
  const std::string value = qualifier + column.sql_name;
  return column.fold_function.empty() ? value : fmt::format("md5({}({}))", column.fold_function, value);
}

std::string LookupSql(const BoundTable& table, const Places& by, bool by_collation, const Places& wanted) {
  const auto matches = [&](std::uint32_t place) {
    const BoundColumn& column = table.columns[place];
    if (!by_collation || column.fold_function.empty()) return SameValue(table, place);
    return Probe(table, LookupExpression(column, "t."), fmt::format("md5(s.c{})", place));
  };
  const auto selected = [&](std::uint32_t place) {
    return fmt::format("t.{}::{}", table.columns[place].sql_name, UnsizedType(table.columns[place].wire.type));
  };
  if (by.empty()) return fmt::format("SELECT {} FROM {} t", Listed(wanted, selected), table.sql_name);
  return fmt::format("SELECT {} FROM {} t, {} WHERE {}", Listed(wanted, selected), table.sql_name,
                     Given(table).Add(by).Sql(), Listed(by, matches, " AND "));
}

}  // namespace binlogsync::postgres
