#pragma once

#include <string>

#include "common/text/charset.h"

namespace binlogsync::cli {

// The character set of an encoding as Greenplum names it; null for UTF-8. Throws kConfig for an unknown one.
const text::Charset* CharsetOfEncoding(const std::string& encoding);

// The same for a table's own character set. Null too if Greenplum has no encoding for it.
const text::Charset* CharsetAsStored(const std::string& mysql_charset);

// Greenplum's name for what either of those returns.
std::string EncodingOfCharset(const text::Charset* charset);

}  // namespace binlogsync::cli
