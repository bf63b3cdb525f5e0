#pragma once

#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "common/model/change.h"
#include "common/model/table.h"
#include "common/model/value.h"

// Follows DDL: what one logged statement did to the source's tables, given their definitions just before it.
namespace binlogsync::schema {

// The source's CONVERT_TZ(local, from_zone, to_zone); nothing where it gives NULL.
using ZoneConverter =
    std::function<std::optional<DateTime>(const DateTime& local, const std::string& from, const std::string& to)>;

// What is known of the source just before a statement.
struct Catalog {
  // The definition of a table. Null if it is not followed or its definition is not known.
  std::function<const Table*(const TableName&)> table;
  // Whether a followed table of that name exists, with a known definition or not.
  std::function<bool(const TableName&)> exists;
  // A database's default collation. Empty if it is not known.
  std::function<std::string(const std::string&)> database_collation;
  bool ignore_name_case = false;
  // The binlog does not say which engine a table got that names none, and only some engines keep foreign keys.
  std::string default_engine = "innodb";
  // Optional. Without it a default that depends on a named time zone, or on "SYSTEM", is not known.
  ZoneConverter convert_zone;
  // Optional. Whether a followed table has a foreign key to this one.
  std::function<bool(const TableName&)> is_parent;
};

// A new, empty table. It replaces one of the same name.
struct TableCreated {
  Table table;
};

struct TableDropped {
  TableName name;
};

struct TableTruncated {
  TableName name;
};

// The steps of one statement, in order. They may name tables that are not followed.
struct TablesRenamed {
  std::vector<std::pair<TableName, TableName>> steps;
};

// Where a column's values in the existing rows come from.
struct ColumnOrigin {
  // The column before the change. Each value is the same in the new type: the same number, moment, text or label.
  std::optional<std::size_t> place_before;
  std::string fill;  // For a new column, what the rows got, in the form of AppendValue.
};

// A change that kept every row and value. A new name follows as TablesRenamed.
struct TableAltered {
  Table table;
  std::vector<ColumnOrigin> origins;  // One for each column of `table`.
};

// The table exists, but the log does not tell what its rows are now.
struct TableUnknown {
  TableName name;
  std::optional<Table> table;  // Its definition, if that is still known.
  std::string reason;          // For logs, so without statement text: "column price was narrowed".
};

struct DatabaseChanged {
  std::string name;
  std::string collation;  // Empty if it is not known.
};

struct DatabaseDropped {
  std::string name;
};

// A write logged as a statement, or a statement that is not understood and whose tables cannot be told.
struct UnloggedWrite {
  std::vector<TableName> named;  // Every name in it that could be a table. Triggers and functions may reach others.
};

using Effect = std::variant<TableCreated, TableDropped, TableTruncated, TablesRenamed, TableAltered, TableUnknown,
                            DatabaseChanged, DatabaseDropped, UnloggedWrite>;

// The effects in order; none for a harmless statement. Does not throw for DDL that it cannot read: the tables that
// such DDL names become unknown.
std::vector<Effect> Interpret(const Statement& statement, const Catalog& catalog);

// Applies a step of TablesRenamed to the definition of the renamed table or of any other: the name, the foreign key
// names that the server derives from it, and references to it.
void FollowRename(Table& table, const TableName& from, const TableName& to);

// Whether a generated column's expression names that column.
bool IsComputedFrom(const Column& column, std::string_view name);

// False for statements that never have effects, such as grants, which must not be staged as they may hold passwords.
bool MayHaveEffects(const Statement& statement);

// Reads the output of SHOW CREATE TABLE, taken in UTF-8 and UTC with an empty sql_mode. Throws kSchemaMismatch.
Table ParseShownTable(const TableName& name, std::string_view shown, bool is_mariadb, std::uint32_t server_version);

// Why rows logged with these columns cannot be rows of `table`; empty if they can.
std::string ShapeMismatch(const Table& table, const std::vector<LoggedColumn>& logged);

}  // namespace binlogsync::schema
