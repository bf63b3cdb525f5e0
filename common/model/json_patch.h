#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "common/model/bytes.h"

namespace binlogsync {

// The numbers are the binlog's, and are stored in staging.
enum class JsonEdit : std::uint8_t { kReplace = 0, kInsert = 1, kRemove = 2 };

// Adds one edit to the bytes of a kJsonPatch value. `path` is in MySQL's syntax; `json` is text, empty for a removal.
inline void AppendJsonEdit(std::string& patch, JsonEdit edit, std::string_view path, std::string_view json) {
  patch.push_back(static_cast<char>(edit));
  AppendSized(patch, path);
  AppendSized(patch, json);
}

// The text of `document` after the edits, every number kept digit for digit. Throws kCorruptData if one does not fit.
std::string ApplyJsonPatch(std::string_view document, std::string_view patch);

}  // namespace binlogsync
