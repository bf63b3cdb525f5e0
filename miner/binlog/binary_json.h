#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace binlogsync::binlog {

// Appends MySQL's binary JSON as a server of that version prints it, except that control characters are always
// escaped: 5.7.20 leaves some as they are, which is not JSON. Throws kCorruptData.
void AppendJsonText(std::string& out, std::string_view binary, std::uint32_t server_version);

// Appends the edits of a partial update as the bytes of a kJsonPatch value. `scratch` is overwritten.
void AppendJsonPatch(std::string& out, std::string_view edits, std::uint32_t server_version, std::string& scratch);

}  // namespace binlogsync::binlog
