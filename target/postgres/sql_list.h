#pragma once

#include "target/sql_list.h"

namespace binlogsync::postgres {

using binlogsync::Listed;

}  // namespace binlogsync::postgres
