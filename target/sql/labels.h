#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "common/model/layout.h"
#include "target/sql/catalog.h"

namespace binlogsync::sql {

// The labels of an ENUM or a SET in the target. Its server takes a number for a label's place, ignores letter case and
// trailing spaces, and sorts a set's members, all with no warning.
class Labels {
 public:
  // None if the target is of another type, or has the source's own labels.
  static std::optional<Labels> Of(const ActualColumn& target, const Column& source);

  // Whether the column would store just this text, or refuse it by itself.
  [[nodiscard]] bool Keep(std::string_view text) const;

 private:
  // From one. Zero if it is no label.
  [[nodiscard]] std::size_t PlaceOf(std::string_view label) const;

  std::map<std::string, std::size_t, std::less<>> places_;
  bool is_set_ = false;
  bool minds_order_ = false;
};

}  // namespace binlogsync::sql
