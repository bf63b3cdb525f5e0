#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "common/config/config.h"
#include "common/model/layout.h"
#include "target/row_encoder.h"

namespace binlogsync {

// Reads target tables over a connection of its own, in *comparable form*: cells for the layout's columns that are equal
// to a source row's exactly if the target holds what it would make of that row. Drop it after a failure.
class ReadBack {
 public:
  virtual ~ReadBack() = default;

  // Until Close, the other calls are about this table as it is now. Throws kTargetConflict if it or one of its columns
  // is missing.
  virtual void Open(const Layout& table) = 0;
  virtual void Close() = 0;

  // Pieces that can be read in parallel, also by others who opened the same rows. Each row is in exactly one.
  virtual std::vector<std::string> Split() = 0;
  virtual void Read(const std::string& piece, const std::function<void(std::string_view)>& visit) = 0;

  virtual RowEncoder& encoder() = 0;

  // Whether the encoder's rows are in comparable form as they are. If not, MakeComparable puts them in it, with an
  // unfit cell (see lenient_encoder.h) for each value that the target would refuse.
  [[nodiscard]] virtual bool encodes_comparably() const = 0;
  virtual void MakeComparable(std::vector<std::string>& rows) = 0;

  // A comparable cell as text.
  virtual std::string Print(std::uint32_t column, std::string_view cell) = 0;
};

std::unique_ptr<ReadBack> OpenReadBack(const Config& config);

}  // namespace binlogsync
