#pragma once

#include <array>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "common/model/layout.h"
#include "common/text/charset.h"
#include "snapshot/gpfdist/feed.h"
#include "target/row_encoder.h"

namespace binlogsync::gpfdist {

// The FORMAT and ENCODING of an external table.
struct RowFormat {
  bool is_csv = false;
  char delimiter = '\t';
  char escape = '\\';  // Zero for none.
  char quote = '"';
  std::string null = "\\N";
  std::string line_end = "\n";
  const text::Charset* charset = nullptr;  // Null for UTF-8.
};

// Prints the cells of the target's encoder as the lines of an external table, so values mean what they do in a COPY.
class TextRows {
 public:
  // `types` has the type that each column is read as, as SQL spells it.
  TextRows(const Layout& layout, std::span<const std::string> types, RowFormat format);

  RowEncoder& encoder() { return *encoder_; }

  // `rows` are from encoder(). Throws kTargetRefused for a value that the format cannot carry.
  void Push(std::span<const std::string_view> rows, Feed& feed);

 private:
  // Returns the text of a cell's bytes, which may borrow from `scratch`.
  using Printer = std::string_view (*)(std::string_view bytes, std::string& scratch);

  void Append(std::string_view row, std::string& out);

  // Each returns false if the format cannot carry the text.
  bool AppendField(std::string_view field, std::string& out) const;
  bool AppendUnescaped(std::string_view field, std::string& out) const;
  bool Recode(std::size_t from, std::string& out);

  void AppendQuoted(std::string_view field, std::string& out) const;
  void AppendEscaped(std::string_view field, std::string& out) const;

  RowFormat format_;
  std::array<bool, 256> is_special_{};
  std::vector<std::string> places_;  // Of the columns, for errors.
  std::vector<Printer> printers_;
  std::unique_ptr<RowEncoder> encoder_;
  std::string scratch_;
};

}  // namespace binlogsync::gpfdist
