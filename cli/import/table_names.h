#pragma once

#include "cli/import/json_field.h"

// DataX pastes names into SQL as they are written, so they follow the server's rules of quotes and letter case.
namespace binlogsync::datax {

struct WrittenTable {
  std::string written;
  TableName name;  // With no database or schema unless one is written.
};

// Each item may list several with commas, and t_[0-3] stands for four.
std::vector<WrittenTable> ReadTableNames(const Field& list, TargetKind server);

std::vector<std::string> ReadColumnNames(const Field& list, TargetKind server);

// Splits at the commas that are outside of quotes and brackets.
std::vector<std::string> SplitAtCommas(const std::vector<std::string>& items);

}  // namespace binlogsync::datax
