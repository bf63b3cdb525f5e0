#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace binlogsync::text {

// How a character set arranges bytes into characters.
enum class Form : std::uint8_t {
  kBinary,
  kUtf8,
  kUtf8Mb3,
  kUcs2,
  kUtf16,
  kUtf16Le,
  kUtf32,
  // From here on, characters are looked up in a CodeTable.
  kSingleByte,
  kBig5,
  kEucJp,
  kEucKr,
  kGb18030,
  kGb2312,
  kGbk,
  kShiftJis,
};

struct CharsetFacts {
  std::string_view name;
  std::string_view default_collation;  // Without the set's name.
  Form form = Form::kBinary;
  const char* icu_name = nullptr;  // ICU's nearest converter.
  // Where the servers differ from that converter, as words of hex numbers. "A1=2BD" maps a character's bytes to a code
  // point, "C0-C6=10D0" a run to a run, and a bare code point is for the character after the last one. "A4!" and
  // "A4-A6!" have no mapping. Bytes below 80 are ASCII unless corrected.
  std::string_view corrections;
};

std::span<const CharsetFacts> AllCharsets();

}  // namespace binlogsync::text
