#pragma once

#include <memory>
#include <string>
#include <vector>

#include "common/model/value.h"

namespace binlogsync::files {

// A pattern in Java's letters, such as "yyyy-MM-dd'T'HH:mm:ss". Unlike ICU's formatter it keeps microseconds, and
// prints the dates that only MySQL has.
class MomentPattern {
 public:
  // Throws kConfig for a letter that it does not know.
  explicit MomentPattern(std::string_view pattern);

  [[nodiscard]] bool empty() const { return parts_.empty(); }
  void Append(const DateTime& at, int offset_seconds, std::string& out) const;

 private:
  struct Part {
    char character = 0;
    std::size_t width = 0;  // Zero for a character that stands for itself.
  };

  std::vector<Part> parts_;
};

class TimeZone {
 public:
  // "Asia/Shanghai", "+08:00" or "GMT+8"; empty for UTC. Throws kConfig for any other.
  explicit TimeZone(const std::string& name);

  // Turns a moment in UTC into the local one, and returns the offset in seconds.
  int Localize(DateTime& at) const;

 private:
  struct Rules;
  std::shared_ptr<const Rules> rules_;
};

}  // namespace binlogsync::files
