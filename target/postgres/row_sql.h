#pragma once

#include <string>
#include <vector>

#include "target/postgres/bound_table.h"

// The set-based statements that change rows. Each takes one array parameter for every column named below, so that its
// text does not depend on how many rows it carries.
namespace binlogsync::postgres {

using Places = std::vector<std::uint32_t>;

Places AllPlaces(const BoundTable& table);

inline const Wire kTextWire{"text", 25};
inline const Wire kByteaWire{"bytea", 17};
inline const Wire kBigintWire{"bigint", 20};

// The type spelled so that no length is implied: a cast to plain `bit` or `character` would cut values to one.
std::string UnsizedType(const std::string& type);

// The wire in which a column's cells travel inside an array.
Wire ArrayElementWire(const Wire& wire);

// The value that the parameters give in column `s.<prefix><place>`, as the table would hold it, rounding included.
std::string GivenAsStored(const BoundTable& table, std::uint32_t place, char prefix = 'c');

// What an index holds of a value that may be too long for it.
std::string Digest(const std::string& expression);

// The value in a form whose text tells it from every other. Greenplum 6 does not pass extra_float_digits on to new
// segment processes, which then print floats rounded.
std::string WithAllDigits(const std::string& value, const ActualColumn& column, bool on_greenplum);

std::string CopySql(const BoundTable& table);

// All columns.
std::string InsertSql(const BoundTable& table);
std::string InsertMissingSql(const BoundTable& table);
std::string UpdateSql(const BoundTable& table);
// Inserts or updates. It needs a unique index on the key, and is not for Greenplum.
std::string UpsertSql(const BoundTable& table);
// As InsertMissingSql, by a join: for a table that may have no index on its key.
std::string InsertUnmatchedSql(const BoundTable& table);

// The key.
std::string DeleteSql(const BoundTable& table);

// All columns, the present key, then a text mask with '1' for each column that is given.
std::string PatchSql(const BoundTable& table);
// The same, but all rows leave before any comes back, so they may swap keys and other unique values.
std::string RewriteSql(const BoundTable& table);

// All columns, then a bigint count of copies. With `few_rows`, most of the table is passed over cheaply.
std::string DeleteCopiesSql(const BoundTable& table, bool few_rows);

// What an index holds to find the rows of a table with no key. Empty if no column has a type that suits.
std::string StoredRowHash(const BoundTable& table);
// As DeleteCopiesSql, by that index.
std::string DeleteCopiesByHashSql(const BoundTable& table);

// The key. Selects, as text, one of the given keys that several rows have.
std::string SharedKeySql(const BoundTable& table);
// The same among all rows, with no parameters.
std::string AnySharedKeySql(const BoundTable& table);

// Greenplum has no statement that both deletes and inserts, so rows wait in a temporary table while they are out of
// their own. One serves all tables with the same types for a whole session, which keeps the catalogue from growing.
struct HoldingSql {
  explicit HoldingSql(const BoundTable& table);

  std::string name;
  std::string create;
  // With a key, it holds patched rows and takes the parameters of PatchSql. With none, it holds the copies that are to
  // stay and takes those of DeleteCopiesSql.
  std::string hold;
  std::string remove;  // The key; with none, as `hold`.
  std::string put_back;
  std::string insert_missing;  // As `hold`: the whole rows that it did not find.
  std::string clear;
};

// The columns of `by`. It selects `wanted` in their wire types.
std::string LookupSql(const BoundTable& table, const Places& by, bool by_collation, const Places& wanted);

// What a lookup by collation compares, and so what its index holds.
std::string LookupExpression(const BoundColumn& column, const std::string& qualifier);

}  // namespace binlogsync::postgres
