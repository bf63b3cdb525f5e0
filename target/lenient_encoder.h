#pragma once

#include <functional>
#include <optional>

#include "common/model/layout.h"
#include "target/row_encoder.h"

// A value that does not fit its target column gets an *unfit cell*, which holds the source's value. Such cells compare
// and travel as others do, but must never reach the target, and mean nothing to another process.
namespace binlogsync {

// What an unfit cell holds, in a form that can be stored. Empty for any other cell.
std::optional<std::string_view> UnfitContents(std::string_view cell);
void AppendUnfitCell(std::string& row, std::string_view contents);
bool HasUnfitCell(std::string_view row);

// The contents for a value that is known only by how it prints.
std::string UnfitContentsOf(std::string_view printed);

// The contents for a source value, which is not NULL.
std::string UnfitContentsOf(const LayoutColumn& column, Value value);

// Turns a cell that is neither NULL nor unfit into text.
using CellPrinter = std::function<std::string(std::uint32_t column, std::string_view cell)>;

// Empty for NULL.
std::optional<std::string> PrintCell(std::uint32_t column, std::string_view cell, const CellPrinter& print);

// The cells of the layout's key as people read them: "(7, abc)".
std::string PrintKey(const Layout& layout, std::string_view key, const CellPrinter& print);

// Encodes as `strict` does, with unfit cells where that would throw kTargetRefused. It borrows both arguments.
class LenientEncoder final : public RowEncoder {
 public:
  LenientEncoder(RowEncoder& strict, const Layout& layout) : strict_(strict), layout_(layout) {}

  void EncodeRow(std::span<const Value> values, std::string& out, std::vector<AlteredValue>* altered) override;
  void EncodeKey(std::span<const Value> values, std::string& out) override;
  [[nodiscard]] std::string_view TextOf(std::size_t column, std::string_view cell) const override;

  // The cell that an unfit cell's value has now. Throws kTargetRefused, naming the column, if it still does not fit.
  std::string Refit(std::uint32_t column, std::string_view contents);

  [[nodiscard]] bool has_made_unfit_cells() const { return has_made_unfit_cells_; }

 private:
  std::string StrictCell(std::uint32_t column, const Value& value);
  // Returns whether the value fits.
  bool AppendLenientCell(std::uint32_t column, std::span<const Value> values, std::string& out);

  RowEncoder& strict_;
  const Layout& layout_;
  bool has_made_unfit_cells_ = false;
};

}  // namespace binlogsync
