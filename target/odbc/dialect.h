#pragma once

#include <memory>

#include "target/odbc/types.h"
#include "target/sql/dialect.h"

namespace binlogsync::odbc {

// What a connection found out about its server.
struct ServerFacts {
  bool empty_is_null = false;
  bool ignores_case = false;  // When it compares text; as is the next.
  bool ignores_trailing_spaces = false;
  std::size_t most_name_bytes = 0;  // Zero or empty where the driver does not say.
  std::string long_text;
  std::string varbinary;
  std::string long_binary;
};

// How to talk to one kind of database. Each query has a marker for the schema, and then one for the table.
struct Manners {
  std::string one_row;            // A table with one row, and its alias.
  std::string text_length;        // The function that counts characters.
  std::string home_query;         // For sql::Driver::home.
  std::string schema_query;       // Gives a row if the schema exists.
  std::string view_query;         // Gives a row if the table is a view.
  std::string no_rollback_query;  // Gives a row if it has no transactions. Empty where all tables have.
  std::string foreign_key_query;  // The names of those that lead from the table or to it.
  // The names of triggers, and of whatever else may divert an INSERT's rows. Empty where counts are not relied on.
  std::string triggers_query;
  // Name, whether it is NOT NULL, whether it is generated (both 1 or 0), collation, and the type: whole, or as the
  // members of TypeParts.
  std::string columns_query;
  // Index, column, whether it is unique, whether it is primary; in the order of the columns. Empty asks the driver.
  std::string indexes_query;
  std::string snapshot_level = "SERIALIZABLE";  // The isolation level at which all queries see the same rows.
  bool sends_dates_as_text = false;  // ODBC's structure needs no date format, but holds only days of the calendar.
  // Whether every write gives a count, in which each row of an INSERT or an upsert is, whatever triggers there are.
  // A count of zero is then the only sign of some errors in an array.
  bool counts_every_row = false;
  // Whether statements with a part for each row are faster than arrays, which the driver runs set by set.
  bool prefers_long_statements = false;
};

// Standard SQL, and what the others share.
class Dialect : public sql::Dialect {
 public:
  Dialect(const ServerFacts& facts, bool keeps_lower_case);

  [[nodiscard]] const Manners& manners() const { return manners_; }
  [[nodiscard]] const sql::Traits& traits() const override { return traits_; }

  // A column as the catalogue describes it.
  [[nodiscard]] virtual sql::ActualColumn Interpret(const std::string& type, const std::string& collation) const;

  [[nodiscard]] std::string ObjectName(const std::string& name) const override;
  [[nodiscard]] sql::ActualColumn Declare(const LayoutColumn& column, bool in_key) const override;
  [[nodiscard]] bool CanRetype(const sql::ActualColumn& was, const sql::ActualColumn& now) const override;
  [[nodiscard]] std::optional<std::string> Literal(const sql::ActualColumn& column,
                                                   std::string_view cell) const override;
  [[nodiscard]] sql::Statement Upsert(const sql::Place& place, sql::Fields fields, sql::Fields key) const override;

 protected:
  [[nodiscard]] std::string Names(sql::Fields fields) const;
  static bool IsAmong(const sql::Field& field, sql::Fields fields);

  // The constructors of the others change these.
  ServerFacts facts_;
  TypeNames types_;
  Manners manners_;
  sql::Traits traits_;
  std::size_t most_name_bytes_ = 128;
  bool capitalizes_names_;
};

// `name` is as `target.dialect` has it. With `keeps_lower_case`, no name is put in capitals.
std::unique_ptr<Dialect> MakeDialect(const std::string& name, const ServerFacts& facts, bool keeps_lower_case);

std::unique_ptr<Dialect> MakeDamengDialect(const ServerFacts& facts, bool keeps_lower_case);
std::unique_ptr<Dialect> MakeYashanDialect(const ServerFacts& facts, bool keeps_lower_case);
std::unique_ptr<Dialect> MakePostgresDialect(const ServerFacts& facts);
std::unique_ptr<Dialect> MakeMariaDbDialect(const ServerFacts& facts);

}  // namespace binlogsync::odbc
