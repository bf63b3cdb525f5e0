#include "common/model/table.h"

#include <unicode/uchar.h>
#include <unicode/unistr.h>

#include <algorithm>

namespace binlogsync {
namespace {

// Empty unless the index is unique over columns that are never NULL.
std::vector<std::size_t> IdentifyingPlaces(const Table& table, const Index& index) {
  if (index.kind != IndexKind::kPrimary && index.kind != IndexKind::kUnique) return {};
  std::vector<std::size_t> places;
  for (const IndexPart& part : index.parts) {
    const auto place = table.FindColumn(part.column);
    if (!place || table.columns[*place].nullable) return {};
    // All current rows of a versioned table end at the same moment.
    if (place != table.row_end || index.parts.size() == 1) places.push_back(*place);
  }
  return places;
}

bool CanStandForPrimaryKey(const Table& table, const Index& index) {
  return std::ranges::all_of(index.parts, [&](const IndexPart& part) {
    const auto place = table.FindColumn(part.column);
    return place && part.prefix == 0 && !table.columns[*place].is_virtual;
  });
}

}  // namespace

std::string LowerName(std::string_view name) {
  std::string lower;
  if (std::ranges::all_of(name, [](unsigned char byte) { return byte < 0x80; })) {
    for (const char letter : name) lower += letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter | 0x20) : letter;
    return lower;
  }
  // Character by character, as the server does it: toLower would heed the context, as for a final sigma.
  const auto wide = icu::UnicodeString::fromUTF8({name.data(), static_cast<std::int32_t>(name.size())});
  icu::UnicodeString lowered;
  for (std::int32_t at = 0; at < wide.length(); at = wide.moveIndex32(at, 1))
    lowered.append(u_tolower(wide.char32At(at)));
  return lowered.toUTF8String(lower);
}

bool SameName(std::string_view left, std::string_view right) {
  return left == right || LowerName(left) == LowerName(right);
}

std::optional<std::size_t> Table::FindColumn(std::string_view column_name) const {
  auto found = std::ranges::find(columns, column_name, &Column::name);
  if (found == columns.end()) {
    found = std::ranges::find(columns, LowerName(column_name), [](const Column& each) { return LowerName(each.name); });
  }
  if (found == columns.end()) return std::nullopt;
  return found - columns.begin();
}

std::vector<std::size_t> Table::Key() const {
  std::vector<std::size_t> best;
  int best_rank = 0;
  for (const Index& index : indexes) {
    const int rank = index.kind == IndexKind::kPrimary ? 3 : CanStandForPrimaryKey(*this, index) ? 2 : 1;
    if (rank <= best_rank) continue;
    if (auto places = IdentifyingPlaces(*this, index); !places.empty()) {
      best = std::move(places);
      best_rank = rank;
    }
  }
  return best;
}

}  // namespace binlogsync
