#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/model/layout.h"
#include "common/model/value.h"
#include "common/text/charset.h"

namespace binlogsync {

// Gives the values of one column their meaning, which is the same whether they came from the binlog, a snapshot or a
// default. Values are neither NULL nor unlogged. For one thread at a time.
class SourceColumn {
 public:
  explicit SourceColumn(const LayoutColumn& column);

  [[nodiscard]] const Column& definition() const { return column_; }

  // Whether values of this column come in that kind.
  [[nodiscard]] bool Accepts(ValueKind kind) const {
    return kind <= ValueKind::kJsonPatch && ((kinds_ >> static_cast<unsigned>(kind)) & 1U) != 0;
  }

  // Of an integer, BIT or YEAR. Where is_unsigned(), a negative result stands for 2^64 more.
  [[nodiscard]] std::int64_t Integer(const Value& value) const { return value.number & mask_; }
  [[nodiscard]] bool is_unsigned() const { return is_unsigned_; }

  // The bytes that the source stores, padded or trimmed as it returns them; EWKB for a geometry; the text of a number
  // or a date. The view dies at the next call. Throws kSchemaMismatch for a label that is not known for sure.
  std::string_view Bytes(const Value& value) {
    return value.kind == ValueKind::kBytes && stored_as_is_ ? value.bytes : RebuiltBytes(value);
  }

  // Appends the value in UTF-8 as the source prints it, with floats in full. Returns true if U+FFFD stands in for
  // something. NUL is kept.
  bool AppendText(const Value& value, std::string& out);

  // Whether `value.bytes` is its own text, and holds no NUL.
  [[nodiscard]] bool IsPlainText(const Value& value) const {
    return value.kind >= ValueKind::kBytes && plain_if_ascii_ && (stored_as_is_ || !value.bytes.ends_with(' ')) &&
           text::IsAsciiWithoutNul(value.bytes);
  }

 private:
  std::string_view RebuiltBytes(const Value& value);
  std::string_view Padded(std::string_view bytes, std::size_t size);
  std::string_view Ewkb(std::string_view stored);
  std::string_view ParsedAddress(std::string_view printed);
  std::string_view Labels(const Value& value, const std::vector<std::string>& labels, std::string_view comma);
  bool AppendString(const Value& value, std::string& out);

  Column column_;
  const text::Charset* declared_;
  const text::Charset* actual_;
  std::uint32_t kinds_;
  bool is_unsigned_;
  std::int64_t mask_ = -1;
  bool stored_as_is_;
  bool plain_if_ascii_;
  std::vector<std::string> stored_labels_;  // In the declared character set, as is the comma.
  std::string stored_comma_;
  std::vector<bool> unsure_;
  std::string scratch_;
};

// Writes the 16 bytes of a UUID given as 32 hex digits, with any dashes and braces. Returns false for other text.
bool ParseUuid(std::string_view printed, std::string& bytes);

}  // namespace binlogsync
