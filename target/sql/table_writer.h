#pragma once

#include "target/sql/bookkeeping.h"

namespace binlogsync::sql {

std::unique_ptr<TableWriter> OpenTableWriter(Session& session, Bookkeeping& books, const Layout& layout);

// The form of cells whose TableWriter::CellFormat is that.
Form FormOf(const std::string& cell_format);

}  // namespace binlogsync::sql
