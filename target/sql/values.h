#pragma once

#include <memory>
#include <span>

#include "common/model/layout.h"
#include "common/text/charset.h"
#include "target/row_encoder.h"
#include "target/sql/catalog.h"

// The cells of each Form.
namespace binlogsync::sql {

// `columns` has the target's column for each of the layout's.
std::unique_ptr<RowEncoder> MakeRowEncoder(const Layout& layout, std::span<const ActualColumn> columns);

// Appends the cell for a value that was read from `column` and is not NULL: numbers and dates as the server prints
// them, floats with all their digits, text in UTF-8 or as stored in the column's `charset`, and bytes as they are.
void AppendRead(const ActualColumn& column, std::string_view field, std::string& row);

// Of a column that has one. Cheap enough to call for each value.
const text::Charset& CharsetOf(const ActualColumn& column);

// The number in the bytes of a cell.
std::int64_t IntegerOf(std::string_view bytes);
double RealOf(std::string_view bytes);

// The bytes of a cell as people read them.
std::string Printed(Form form, std::string_view bytes);

}  // namespace binlogsync::sql
