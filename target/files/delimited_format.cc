#include <algorithm>

#include "common/model/cells.h"
#include "target/files/format.h"

namespace binlogsync::files {
namespace {

// Quotes fields for CSV, or escapes them for text.
class Fields {
 public:
  explicit Fields(const Style& style) : style_(style), is_csv_(style.options.format == FileOptions::Format::kCsv) {
    for (const unsigned char special : {'\n', '\r', style.delimiter[0], is_csv_ ? '"' : '\\'})
      is_special_[special] = true;
    is_special_[0] = !is_csv_;
    // A trail byte may look like the delimiter, but never like a quote: so even a reader of bytes splits right.
    if (is_csv_ && style.charset != nullptr) std::fill(is_special_.begin() + 0x80, is_special_.end(), true);
  }

  void Append(std::string_view text, std::string& out) const {
    bool has_special = false;
    for (const unsigned char byte : text) has_special |= is_special_[byte];
    // PostgreSQL stops reading at a line of \.
    if (is_csv_ && (has_special || text == style_.null_text || text == "\\.")) return AppendCsvQuoted(text, out);
    if (!has_special) {
      out += text;
      return;
    }
    for (const char character : text) {
      if (!is_special_[static_cast<unsigned char>(character)]) {
        out += character;
        continue;
      }
      const std::size_t named = std::string_view("\n\r\t\0", 4).find(character);
      out += '\\';
      out += named == std::string_view::npos ? character : "nrt0"[named];
    }
  }

  // What a record of a stream starts with, after its operation.
  [[nodiscard]] std::string NamesOf(const Layout& table) const {
    std::string names = style_.delimiter;
    Append(table.schema, names);
    Append(table.name, names += style_.delimiter);
    return names + style_.delimiter;
  }

 private:
  const Style& style_;
  bool is_csv_;
  std::array<bool, 256> is_special_{};
};

class DelimitedPrinter final : public RowPrinter {
 public:
  DelimitedPrinter(const Layout& layout, const Style& style)
      : style_(style), fields_(style), names_(fields_.NamesOf(layout)), values_(PrintersOf(layout, style)) {
    for (const LayoutColumn& column : layout.columns) {
      fields_.Append(column.name, header_ += header_.empty() ? "" : style.delimiter);
    }
  }

  void AppendHead(std::string& out) override {
    if (style_.has_header) out += header_ + '\n';
  }

  void AppendRows(std::span<const std::string_view> rows, std::string& out) override {
    for (const std::string_view row : rows) AppendLine(row, out);
  }

  void AppendChanges(Change change, std::span<const std::string_view> rows, std::string& out) override {
    for (const std::string_view row : rows) {
      AppendLine(row, out.append(kChangeNames.at(static_cast<std::size_t>(change))).append(names_));
    }
  }

 private:
  void AppendLine(std::string_view row, std::string& out) {
    for (ValuePrinter& value : values_) {
      const std::string_view cell = TakeCell(row);
      if (cell == kNullCell || cell == kNotLoggedCell) {
        out += style_.null_text;
      } else {
        fields_.Append(value.Print(cell), out);
      }
      if (!row.empty()) out += style_.delimiter;
    }
    out += '\n';
  }

  const Style& style_;
  Fields fields_;
  std::string names_;
  std::vector<ValuePrinter> values_;
  std::string header_;
};

}  // namespace

void AppendCsvQuoted(std::string_view text, std::string& out) {
  out += '"';
  for (const char character : text) {
    if (character == '"') out += '"';
    out += character;
  }
  out += '"';
}

const Format kDelimitedFormat{
    .make_printer = [](const Layout& layout, const Style& style) -> std::unique_ptr<RowPrinter> {
      return std::make_unique<DelimitedPrinter>(layout, style);
    },
    .append_event =
        [](const Event& event, const Style& style, std::string& out) {
          const Fields fields(style);
          fields.Append(EventAsJson(event, style), out += NameOf(event.kind) + fields.NamesOf(event.table));
          out += '\n';
        },
};

}  // namespace binlogsync::files
