#pragma once

#include <optional>
#include <string>

#include "common/model/layout.h"
#include "target/sql/catalog.h"

namespace binlogsync::odbc {

// What ActualColumn::driver_type holds. ActualColumn::size counts characters or bytes, or the digits of a decimal, and
// is zero if it is not known.
enum Extent : int { kInCharacters, kInBytes, kLargeObject };

// How one database spells the default mapping, just as its catalogue gives it back. "{}" stands for a size.
struct TypeNames {
  std::string smallint = "SMALLINT";
  std::string integer = "INTEGER";
  std::string bigint = "BIGINT";
  std::string decimal = "NUMERIC({},{})";
  std::uint32_t most_digits = 38;  // A longer decimal is text.
  std::string real = "REAL";
  std::string double_precision = "DOUBLE PRECISION";
  std::string date = "DATE";
  std::string datetime = "TIMESTAMP(6)";
  std::string timestamp = "TIMESTAMP(6)";
  std::string time;  // Empty for text, where no type holds 838 hours.
  std::string varchar = "CHARACTER VARYING({})";
  std::uint32_t most_characters = 2000;
  std::string long_text = "CLOB";
  std::string json;  // Empty for `long_text`.
  std::string varbinary = "VARBINARY({})";
  std::uint32_t most_bytes = 8000;
  std::string long_binary = "BLOB";
  // Whether keys may have the long types. If not, they get the longest of the others.
  bool indexes_long_types = false;

  // How its own names are to be read.
  bool float_is_single = false;
  bool date_has_time = false;
  Extent plain_sizes = kInCharacters;  // Of a VARCHAR(n).
};

std::string DefaultType(const TypeNames& names, const Column& column, bool in_key);

// What a column of that type holds, as far as the type alone says. One that is not known gets the source's text.
sql::ActualColumn ColumnOfType(const TypeNames& names, const std::string& type);

// In lower case, with no sizes and no collation: "timestamp with time zone".
std::string BaseType(const std::string& type);

// A type that a catalogue gives in pieces.
struct TypeParts {
  std::string name;
  std::string length;
  std::string precision;
  std::string scale;  // Also of seconds.
  bool length_is_in_characters = false;
};

std::string Spelled(const TypeParts& parts);

// ASCII letters alone.
std::string InCapitals(std::string name);

}  // namespace binlogsync::odbc
