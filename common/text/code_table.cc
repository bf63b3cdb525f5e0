#include "common/text/code_table.h"

#include <fmt/core.h>
#include <unicode/ucnv.h>

#include <algorithm>
#include <charconv>
#include <memory>

#include "common/model/bytes.h"
#include "common/model/error.h"

namespace binlogsync::text {
namespace {

// Codes of one and two bytes are their own places. EUC-JP's 8F xx yy take the free places 2100 to 7EFF, and the
// four-byte codes of GB 18030, which count through the rest of Unicode, start at kFourBytePlaces.
constexpr std::uint32_t kFourBytePlaces = 0x10000;
constexpr std::uint32_t kFourByteBasicCount = 39420;
constexpr std::uint32_t kFourByteSupplementary = kFourBytePlaces + 189000;

std::uint32_t PlaceOf(std::uint32_t code) {
  if (code <= 0xFFFF) return code;
  if (code <= 0xFFFFFF) return code & 0x7FFFU;
  const auto byte = [code](unsigned shift) { return (code >> shift) & 0xFFU; };
  return kFourBytePlaces + (((byte(24) - 0x81) * 10 + byte(16) - '0') * 126 + byte(8) - 0x81) * 10 + byte(0) - '0';
}

std::string BytesAt(std::uint32_t place) {
  std::string bytes;
  if (place >= kFourBytePlaces) {
    const std::uint32_t count = place - kFourBytePlaces;
    for (const std::uint32_t byte :
         {count / 12600 + 0x81, count / 1260 % 10 + '0', count / 10 % 126 + 0x81, count % 10 + '0'}) {
      bytes.push_back(static_cast<char>(byte));
    }
  } else if (place > 0xFF && place < 0x8000) {
    AppendBigEndian(bytes, 0x8F8000U | place, 3);
  } else {
    AppendBigEndian(bytes, place, place > 0xFF ? 2 : 1);
  }
  return bytes;
}

using Converter = std::unique_ptr<UConverter, void (*)(UConverter*)>;

Converter OpenConverter(const CharsetFacts& facts) {
  UErrorCode status = U_ZERO_ERROR;
  Converter converter(ucnv_open(facts.icu_name, &status), ucnv_close);
  ucnv_setToUCallBack(converter.get(), UCNV_TO_U_CALLBACK_STOP, nullptr, nullptr, nullptr, &status);
  if (U_FAILURE(status) != 0) {
    throw Error(ErrorCode::kConfig,
                fmt::format("ICU has no converter {}, which character set {} needs", facts.icu_name, facts.name),
                "install ICU with its full data");
  }
  return converter;
}

bool IsBetween(char byte, std::uint8_t low, std::uint8_t high) {
  return static_cast<std::uint8_t>(byte) >= low && static_cast<std::uint8_t>(byte) <= high;
}

}  // namespace

CodeTable::CodeTable(const CharsetFacts& facts) : facts_(facts) {
  MarkLeadsAndTrails();
  const std::uint32_t multi_byte = kFourBytePlaces + (facts.form == Form::kGb18030 ? kFourByteBasicCount : 0);
  code_points_.assign(facts.form == Form::kSingleByte ? 256 : multi_byte, kUnmapped);
  const Converter converter = OpenConverter(facts);
  for (std::uint32_t place = 0; place < code_points_.size(); ++place) {
    const std::string bytes = BytesAt(place);
    if (place < 0x80) {
      code_points_[place] = static_cast<char16_t>(place);
    } else if (DecodeLong(bytes).size == bytes.size() &&
               (place > 0xFF || facts.form == Form::kSingleByte || (facts.form == Form::kShiftJis && place > 0xA0))) {
      std::array<UChar, 4> units{};
      UErrorCode status = U_ZERO_ERROR;
      const int count = ucnv_toUChars(converter.get(), units.data(), units.size(), bytes.data(),
                                      static_cast<int>(bytes.size()), &status);
      if (U_SUCCESS(status) != 0 && count == 1) code_points_[place] = units[0];
    }
  }
  Correct();
}

void CodeTable::MarkLeadsAndTrails() {
  // Each pair of bytes is a range.
  const auto mark = [this](std::string_view leads, std::string_view trails) {
    for (auto [ranges, marks] : {std::pair(leads, &leads_), std::pair(trails, &trails_)}) {
      for (Cursor in(ranges); !in.empty();) {
        const std::uint8_t low = in.Byte();
        std::fill(marks->begin() + low, marks->begin() + in.Byte() + 1, true);
      }
    }
  };
  switch (facts_.form) {
    case Form::kBig5: return mark("\xA1\xF9", "\x40\x7E\xA1\xFE");
    case Form::kEucJp: return mark("\x8E\x8E\xA1\xFE", "\xA1\xFE");
    case Form::kEucKr: return mark("\x81\xFE", "\x41\x5A\x61\x7A\x81\xFE");
    case Form::kGb18030:
    case Form::kGbk: return mark("\x81\xFE", "\x40\x7E\x80\xFE");
    case Form::kGb2312: return mark("\xA1\xF7", "\xA1\xFE");
    case Form::kShiftJis: return mark("\x81\x9F\xE0\xFC", "\x40\x7E\x80\xFC");
    default: return;
  }
}

void CodeTable::Correct() {
  const char* at = facts_.corrections.data();
  const char* const end = at + facts_.corrections.size();
  const auto number = [&] {
    std::uint32_t parsed = 0;
    at = std::from_chars(at, end, parsed, 16).ptr;
    return parsed;
  };
  const auto accept = [&](char mark) { return at != end && *at == mark && ++at != nullptr; };
  std::uint32_t next = 0;
  while (at != end) {
    const std::uint32_t first = number();
    const std::uint32_t last = accept('-') ? number() : first;
    if (accept('!')) {
      std::fill(&code_points_[PlaceOf(first)], &code_points_[PlaceOf(last)] + 1, kUnmapped);
    } else if (accept('=')) {
      auto code_point = static_cast<char16_t>(number());
      for (next = PlaceOf(first); next <= PlaceOf(last); ++next) code_points_[next] = code_point++;
    } else {
      code_points_[next++] = static_cast<char16_t>(first);
    }
    accept(' ');
  }
}

Decoded CodeTable::DecodeLong(std::string_view bytes) const {
  if (facts_.form == Form::kEucJp && bytes.size() >= 3 && bytes[0] == '\x8F' && IsBetween(bytes[1], 0xA1, 0xFE) &&
      IsBetween(bytes[2], 0xA1, 0xFE)) {
    return {Mapped(PlaceOf(Cursor(bytes).BigEndian(3))), 3};
  }
  if (facts_.form == Form::kGb18030 && bytes.size() >= 4 && IsBetween(bytes[0], 0x81, 0xFE) &&
      IsBetween(bytes[1], '0', '9') && IsBetween(bytes[2], 0x81, 0xFE) && IsBetween(bytes[3], '0', '9')) {
    const std::uint32_t place = PlaceOf(Cursor(bytes).BigEndian(4));
    // Here U+FFFD is a character like any other, and every place has a mapping.
    if (place < code_points_.size()) return {code_points_[place], 4};
    const bool supplementary = place >= kFourByteSupplementary && place < kFourByteSupplementary + 0x100000;
    return {supplementary ? static_cast<std::int32_t>(place - kFourByteSupplementary + 0x10000) : -1, 4};
  }
  return Decode(bytes);
}

bool CodeTable::Encode(std::int32_t code_point, std::string& out) const {
  if (code_point > 0xFFFF) {
    if (facts_.form != Form::kGb18030) return false;
    out += BytesAt(kFourByteSupplementary + code_point - 0x10000);
    return true;
  }
  if (code_point == kUnmapped) {
    if (facts_.form == Form::kGb18030) out += "\x84\x31\xA4\x37";
    return facts_.form == Form::kGb18030;
  }
  auto found = code_points_.end();
  // Of several codes for one character, those of three bytes and those in rows ED and EE of cp932 come last.
  for (auto from = code_points_.begin(); (from = std::find(from, code_points_.end(), code_point)) != code_points_.end();
       ++from) {
    found = from;
    const auto row = (from - code_points_.begin()) >> 8;
    const bool second_choice =
        (facts_.form == Form::kShiftJis && (row == 0xED || row == 0xEE)) || (row > 0 && row < 0x80);
    if (!second_choice) break;
  }
  if (found == code_points_.end()) return false;
  out += BytesAt(found - code_points_.begin());
  return true;
}

}  // namespace binlogsync::text
