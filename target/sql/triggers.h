#pragma once

#include <fmt/core.h>

#include "target/sql/dialect.h"

namespace binlogsync::sql {

// The binlog has the rows that the source's triggers wrote, so a copy of one in the target does its work twice.
struct TriggerWarning {
  TriggerWarning(const Dialect& dialect, const Place& table, const std::string& trigger)
      : text(fmt::format("the target table {} has the trigger {}; if the source has it too, its effects arrive twice",
                         table.ToString(), trigger)),
        fix(fmt::format("unless it is meant for the target alone: DROP TRIGGER {};",
                        dialect.Qualified({table.schema, trigger}))) {}

  std::string text;
  std::string fix;
};

}  // namespace binlogsync::sql
