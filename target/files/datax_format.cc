#include <fmt/format.h>

#include <boost/beast/core/detail/base64.hpp>

#include "common/model/cells.h"
#include "common/mysql/connection.h"
#include "target/files/sql_text.h"

namespace binlogsync::files {
namespace {

// As Java's String.trim.
std::string_view WithoutBlankEnds(std::string_view text) {
  while (!text.empty() && static_cast<unsigned char>(text.front()) <= ' ') text.remove_prefix(1);
  while (!text.empty() && static_cast<unsigned char>(text.back()) <= ' ') text.remove_suffix(1);
  return text;
}

class DataxPrinter final : public RowPrinter {
 public:
  DataxPrinter(const Layout& layout, const Style& style)
      : style_(style),
        datax_(*style.options.datax),
        is_sql_(style.options.format == FileOptions::Format::kSql),
        values_(PrintersOf(layout, style)) {
    for (const LayoutColumn& column : layout.columns) {
      is_flag_.push_back(column.source.type == ColumnType::kBit && column.source.length == 1);
    }
    if (!is_sql_) return;
    insert_ = fmt::format("INSERT INTO {} ({}) VALUES(", mysql::QuoteName(datax_.sql_table),
                          fmt::join(datax_.sql_columns, ","));
  }

  void AppendHead(std::string& out) override {
    for (std::size_t place = 0; place < datax_.header.size(); ++place) AppendField(place, datax_.header[place], out);
    if (!datax_.header.empty()) out += '\n';
  }

  void AppendRows(std::span<const std::string_view> rows, std::string& out) override {
    if (!datax_.prints) return;
    for (std::string_view row : rows) {
      out += insert_;
      for (std::size_t place = 0; place < values_.size(); ++place) {
        const std::string_view cell = TakeCell(row);
        if (is_sql_) {
          out += place == 0 ? "" : ",";
          cell == kNullCell ? void(out += "NULL") : AppendSqlQuoted(TextOf(place, cell), out);
        } else {
          AppendField(place, cell == kNullCell ? style_.null_text : TextOf(place, cell), out);
        }
      }
      out += is_sql_ ? ");\n" : "\n";
      if (++rows_ % datax_.rows_per_statement == 0) AppendTail(out);
    }
  }

  void AppendTail(std::string& out) override { out += is_sql_ ? "commit;\n" : ""; }

  void AppendChanges(Change /*change*/, std::span<const std::string_view> rows, std::string& out) override {
    AppendRows(rows, out);
  }

 private:
  std::string_view TextOf(std::size_t place, std::string_view cell) {
    namespace base64 = boost::beast::detail::base64;
    const std::string_view bytes = CellBytes(cell);
    if (is_flag_[place]) return bytes == "1" ? "true" : "false";
    const CellKind kind = values_[place].kind();
    if (kind != CellKind::kBytes && kind != CellKind::kGeometry) return values_[place].Print(cell);
    if (!datax_.bytes_as_base64) return bytes;
    scratch_.resize(base64::encoded_size(bytes.size()));
    return {scratch_.data(), base64::encode(scratch_.data(), bytes.data(), bytes.size())};
  }

  // Text has no escapes. CSV is trimmed, and a first field is quoted if it could pass for a blank line or a remark.
  void AppendField(std::size_t place, std::string_view text, std::string& out) const {
    if (place > 0) out += style_.delimiter;
    if (style_.options.format == FileOptions::Format::kCsv) {
      text = WithoutBlankEnds(text);
      const bool has_special = text.find_first_of("\"\r\n") != std::string_view::npos ||
                               text.find(style_.delimiter) != std::string_view::npos;
      if (has_special || (place == 0 && (text.empty() || text[0] == '#'))) return AppendCsvQuoted(text, out);
    }
    out += text;
  }

  const Style& style_;
  const FileOptions::Datax& datax_;
  bool is_sql_;
  std::vector<ValuePrinter> values_;
  std::vector<bool> is_flag_;
  std::string insert_;
  std::uint64_t rows_ = 0;
  std::string scratch_;
};

}  // namespace

std::unique_ptr<RowPrinter> MakeDataxPrinter(const Layout& layout, const Style& style) {
  return std::make_unique<DataxPrinter>(layout, style);
}

}  // namespace binlogsync::files
