#pragma once

#include <optional>
#include <string>

#include "common/model/value.h"
#include "common/schema/syntax.h"

// The values that the server stores for a column's default, in the form of AppendValue. An empty string means that the
// value is not known: a form that the servers are not known to agree on is never guessed at.
namespace binlogsync::schema {

std::string Encoded(const Value& value);

// The clock is the statement's.
std::string StoredValue(const Literal& literal, const Column& column, const Dialect& dialect);

// For a column with no default.
std::string ImplicitValue(const Column& column);

// The default of `before` once a conversion of its character set has made it `after`.
std::string ConvertedDefault(const Column& before, const Column& after);

// When the server writes a table's definition anew, it rounds each FLOAT's default to six digits. If it is not `sure`
// that it did, a default that this would change is no longer known.
void ReprintDefault(Column& column, bool sure);

// A string or a number in UTF-8, if it has no other meaning. Plain bytes are taken to be in `bytes_charset`.
std::optional<std::string> LiteralText(const Literal& literal, const std::string& bytes_charset);

// The parts of StoredValue for numbers, BIT and YEAR, and for the temporal types.
std::string StoredNumber(const Literal& literal, const Column& column, const Dialect& dialect);
std::string StoredTemporal(const Literal& literal, const Column& column, const Dialect& dialect);

}  // namespace binlogsync::schema
