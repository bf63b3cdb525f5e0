#pragma once

#include "target/sql/catalog.h"

namespace binlogsync::mysql {

// The bytes that a column is to store for those of a text cell. None if its character set lacks one of the characters.
// The result may borrow from `scratch`.
std::optional<std::string_view> StoredText(const sql::ActualColumn& column, std::string_view bytes,
                                           std::string& scratch);

// Appends a cell as SQL that means the same in any sql_mode. Returns false, having appended a value that equals
// nothing, if the column cannot hold it.
bool AppendLiteral(const sql::ActualColumn& column, std::string_view cell, std::string& sql);

// MySQL parses every fraction in a JSON text as a double, and not always as the nearest. For each number that this may
// change, gives further arguments of JSON_REPLACE: ", path, number".
std::string ExactJsonNumbers(std::string_view json);

}  // namespace binlogsync::mysql
