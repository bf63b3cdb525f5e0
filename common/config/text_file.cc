#include "common/config/text_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <fstream>

#include "common/model/error.h"
#include "common/text/charset.h"

namespace binlogsync {
namespace {

constexpr std::size_t kMostFileBytes = std::size_t{4} << 20;
constexpr std::array<std::string_view, 6> kSpaces{" ", "\t", "\u00A0", "\u3000", "\u200B", "\uFEFF"};
constexpr std::array<std::string_view, 5> kRemarkStarts{";", "#", "--", "\u2013", "\u2014"};

}  // namespace

std::string ReadSmallFile(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  std::string text;
  for (std::array<char, 4096> piece{}; file && text.size() < kMostFileBytes;) {
    text.append(piece.data(), static_cast<std::size_t>(file.read(piece.data(), piece.size()).gcount()));
  }
  if (!file.eof()) {
    const char* remedy = !file && errno == EACCES
                             ? "use sudo, or let this user read it; the systemd units read as the group binlogsync"
                             : "check the path";
    const std::string cause = file ? "it is too large" : std::generic_category().message(errno);
    throw Error(ErrorCode::kConfig, fmt::format("cannot read {}: {}", path.string(), cause), remedy);
  }
  return text;
}

void TextLine::Refuse(std::string_view cause, const std::string& remedy) const {
  throw Error(ErrorCode::kConfig, fmt::format("{}: {}", place, cause), remedy);
}

std::string TextLine::Utf8(std::string_view part) const {
  if (text::ToUtf8("utf8mb4", part).replaced) Refuse("holds bytes that are not UTF-8", "save the file as UTF-8");
  return std::string(part);
}

std::string ReadTextFile(const std::filesystem::path& path) {
  std::string bytes = ReadSmallFile(path);
  if (bytes.starts_with("\xFF\xFE")) bytes = text::ToUtf8("utf16le", bytes).text;
  if (bytes.starts_with("\xFE\xFF")) bytes = text::ToUtf8("utf16", bytes).text;
  if (bytes.find('\0') != std::string::npos) {
    throw Error(ErrorCode::kConfig, path.string() + " holds NUL bytes", "save the file as UTF-8");
  }
  return bytes;
}

std::vector<TextLine> ReadLines(const std::filesystem::path& path) {
  const std::string bytes = ReadTextFile(path);
  std::vector<TextLine> lines;
  std::size_t number = 0;
  for (std::string_view rest = bytes; !rest.empty();) {
    const std::string_view written = rest.substr(0, rest.find_first_of("\r\n"));
    rest.remove_prefix(written.size());
    rest.remove_prefix(rest.starts_with("\r\n") ? 2 : std::min<std::size_t>(rest.size(), 1));
    ++number;
    if (const std::string_view line = Trimmed(written); !line.empty() && !IsRemark(line)) {
      lines.push_back({std::string(line), fmt::format("{}, line {}", path.string(), number)});
    }
  }
  return lines;
}

std::string_view Trimmed(std::string_view text) {
  for (std::size_t before = 0; before != text.size();) {
    before = text.size();
    for (const std::string_view space : kSpaces) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

bool IsRemark(std::string_view text) {
  return std::ranges::any_of(kRemarkStarts, [text](std::string_view start) { return text.starts_with(start); });
}

std::string_view WithoutRemark(std::string_view text) {
  for (std::size_t at = 1; at < text.size(); ++at) {
    const std::string_view before = text.substr(0, at);
    const auto follows = [before](std::string_view space) { return before.ends_with(space); };
    if (IsRemark(text.substr(at)) && std::ranges::any_of(kSpaces, follows)) return Trimmed(before);
  }
  return Trimmed(text);
}

}  // namespace binlogsync
