#pragma once

#include <mysql.h>

#include "common/model/table.h"

namespace binlogsync::mysql {

// The type that holds the values of a result's field, in a session whose results are in utf8mb4.
Column ColumnOf(const MYSQL_FIELD& field);

}  // namespace binlogsync::mysql
