#pragma once

#include <cstdint>
#include <initializer_list>
#include <random>
#include <string>
#include <vector>

namespace binlogsync::test {

// Seeded choices that are the same with every standard library. Make one call in an expression, or use braces: the
// order in which operands and arguments are evaluated is the compiler's choice.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine_(seed) {}

  std::size_t Below(std::size_t bound) { return engine_() % bound; }
  bool OneIn(std::size_t count) { return Below(count) == 0; }

  std::string Pick(std::initializer_list<std::string> choices) { return choices.begin()[Below(choices.size())]; }

  template <class Item>
  const Item& Among(const std::vector<Item>& items) {
    return items[Below(items.size())];
  }

  // `text` once in `count` times, or else nothing.
  std::string Maybe(std::size_t count, const std::string& text) { return OneIn(count) ? text : ""; }

 private:
  std::mt19937_64 engine_;
};

// Joins the parts that are not empty. Parts in braces are evaluated from left to right.
inline std::string Join(const std::vector<std::string>& parts, const std::string& separator = " ") {
  std::string joined;
  for (const std::string& part : parts) {
    if (!part.empty()) joined += (joined.empty() ? "" : separator) + part;
  }
  return joined;
}

}  // namespace binlogsync::test
