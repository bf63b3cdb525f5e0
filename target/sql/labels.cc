#include "target/sql/labels.h"

#include <algorithm>
#include <vector>

namespace binlogsync::sql {
namespace {

char UnescapedInLabel(char letter) {
  switch (letter) {
    case '0': return '\0';
    case 'n': return '\n';
    case 'r': return '\r';
    case 'Z': return '\x1A';
    default: return letter;
  }
}

// Of a type as the catalogue prints it: enum('a','it''s').
std::vector<std::string> LabelsInType(std::string_view type) {
  std::vector<std::string> labels;
  for (std::size_t at = type.find('('); at < type.size() && type.substr(at + 1).starts_with('\''); ++at) {
    std::string& label = labels.emplace_back();
    for (at += 2; at + 1 < type.size() && (type[at] != '\'' || type[at + 1] == '\''); ++at) {
      const bool is_escaped = type[at] == '\\';
      if (is_escaped || type[at] == '\'') ++at;
      label += is_escaped ? UnescapedInLabel(type[at]) : type[at];
    }
  }
  return labels;
}

}  // namespace

std::optional<Labels> Labels::Of(const ActualColumn& target, const Column& source) {
  Labels labels;
  labels.is_set_ = target.type.starts_with("set('");
  if (!labels.is_set_ && !target.type.starts_with("enum('")) return std::nullopt;
  const std::vector<std::string> listed = LabelsInType(target.type);
  if (listed == source.labels && labels.is_set_ == (source.type == ColumnType::kSet)) return std::nullopt;
  for (std::size_t place = 0; place < listed.size(); ++place) labels.places_.emplace(listed[place], place + 1);
  // The members of the source's own SET have no order.
  labels.minds_order_ = source.type != ColumnType::kSet;
  return labels;
}

bool Labels::Keep(std::string_view text) const {
  if (text.empty() || text.starts_with(kRawText)) return true;
  if (!is_set_) return PlaceOf(text) != 0;
  for (std::size_t start = 0, last = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find(',', start), text.size());
    const std::size_t place = PlaceOf(text.substr(start, end - start));
    if (place <= last) return false;
    if (minds_order_) last = place;
    start = end + 1;
  }
  return true;
}

std::size_t Labels::PlaceOf(std::string_view label) const {
  if (const auto found = places_.find(label); found != places_.end()) return found->second;
  // The catalogue shows a character of four bytes as '?'.
  std::string shown;
  for (std::size_t at = 0; at < label.size();) {
    const bool is_wide = static_cast<unsigned char>(label[at]) >= 0xF0;
    shown += is_wide ? '?' : label[at];
    at += is_wide ? 4 : 1;
  }
  const auto found = places_.find(shown);
  return found == places_.end() ? 0 : found->second;
}

}  // namespace binlogsync::sql
