#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "snapshot/gpfdist/text_rows.h"

namespace binlogsync::gpfdist {

// What a segment asks for.
struct Request {
  std::vector<std::string> path;                  // Its parts, decoded.
  std::map<std::string, std::string> parameters;  // Of the query string.
  std::string transform;
  RowFormat format;  // As far as the headers tell it.

  std::string scan;  // The same for all requests that share rows.
  unsigned segment = 0;
  unsigned segments = 0;
};

// `header` gives a header's value, or nothing. Throws Refusal.
Request ParseRequest(std::string_view target, const std::function<std::string(const char* name)>& header);

}  // namespace binlogsync::gpfdist
