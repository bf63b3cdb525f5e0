#pragma once

#include "target/sql/table_editor.h"

namespace binlogsync::sql {

std::unique_ptr<RejectStore> MakeRejectStore(Session& session, Bookkeeping& books, SqlTableEditor& editor);

}  // namespace binlogsync::sql
