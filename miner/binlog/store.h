#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "common/staging/writer.h"

namespace binlogsync::binlog {

// Where records go. staging::Writer says what each call means.
class Store {
 public:
  virtual ~Store() = default;

  virtual void Append(std::string_view records, const staging::Checkpoint& end) = 0;

  virtual void AppendPart(std::string_view records) = 0;
  virtual std::string ReadPart(std::size_t part) = 0;
  virtual void KeepFirstParts(std::size_t count) = 0;

  virtual void Hold(std::uint64_t branch, std::size_t part, std::string_view records) = 0;
  virtual std::string ReadHeld(std::uint64_t branch, std::size_t part) = 0;
  virtual void Release(std::uint64_t branch) = 0;
};

}  // namespace binlogsync::binlog
