#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "target/row_encoder.h"

namespace binlogsync::snapshot {

// Gathers encoded rows, and hands them on in pieces that stay in the processor's cache.
class RowBuffer {
 public:
  // Gets at least one row, and the substitutions made in them. All die with the call.
  using Writer = std::function<void(std::span<const std::string_view> rows, std::span<const AlteredValue> altered)>;

  RowBuffer(RowEncoder& encoder, Writer write) : encoder_(encoder), write_(std::move(write)) {}

  // Encodes the row. If that throws, the buffer is as it was.
  void Add(std::span<const Value> values);

  [[nodiscard]] bool full() const;
  void Flush();

 private:
  RowEncoder& encoder_;
  Writer write_;
  std::string cells_;
  std::vector<std::size_t> ends_;
  std::vector<std::string_view> rows_;
  std::vector<AlteredValue> altered_;
};

}  // namespace binlogsync::snapshot
