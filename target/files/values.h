#pragma once

#include <memory>

#include "target/files/style.h"
#include "target/row_encoder.h"
#include "target/source_column.h"

// From source values to cells, and from cells to text. The state keeps cells, so their forms must not change.
namespace binlogsync::files {

enum class CellKind {
  kNumber,    // Digits that JSON takes as they are.
  kDecimal,   // Digits that a reader must not take for a float.
  kText,      // UTF-8.
  kBytes,     // As the source returns them.
  kGeometry,  // As the source stores it.
  kMoment,    // The Value's number, big-endian.
  kDuration,  // Likewise.
};

CellKind CellKindOf(const LayoutColumn& column);

// As TableWriter::CellFormat.
std::string CellFormatOf(const LayoutColumn& column);

// As RejectStore::Print.
std::string PrintByFormat(const std::string& format, std::string_view cell, const Style& style);

// Whether a value that the source keeps in an ALTER has the same cell and the same text after it.
bool PrintsAlike(const LayoutColumn& before, const LayoutColumn& after);

// `style` must outlive it.
std::unique_ptr<RowEncoder> MakeEncoder(const Layout& layout, const Style& style);

// The cell of what the existing rows get in a new column. Substitutions are added to `altered`.
std::string EncodeFill(const Layout& layout, std::size_t column, const Value& fill, const Style& style,
                       std::vector<AlteredValue>& altered);

// Prints one column's values in UTF-8, with no quotes or escapes, and bytes in hex.
class ValuePrinter {
 public:
  ValuePrinter(const LayoutColumn& column, const Style& style)
      : source_(column), style_(style), kind_(CellKindOf(column)) {}

  [[nodiscard]] CellKind kind() const { return kind_; }

  // Of a cell that is not NULL. The view dies at the next call.
  std::string_view Print(std::string_view cell);

 private:
  void AppendMoment(Value value);
  void AppendDuration(const Value& value);

  SourceColumn source_;
  const Style& style_;
  CellKind kind_;
  std::string text_;
};

std::vector<ValuePrinter> PrintersOf(const Layout& layout, const Style& style);

void AppendHex(std::string_view bytes, std::string& out);

}  // namespace binlogsync::files
