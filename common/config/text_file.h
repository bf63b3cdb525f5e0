#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

// Small files that people write. What is wrong throws kConfig.
namespace binlogsync {

std::string ReadSmallFile(const std::filesystem::path& path);

// The same with no NUL, and in UTF-8 if a byte order mark announces UTF-16.
std::string ReadTextFile(const std::filesystem::path& path);

struct TextLine {
  std::string text;   // Trimmed. It may not be UTF-8, since remarks are often saved in a local encoding.
  std::string place;  // For errors: "my.cfg, line 3".

  [[noreturn]] void Refuse(std::string_view cause, const std::string& remedy = "") const;

  // `part` of the line, which is refused unless it is UTF-8 text.
  [[nodiscard]] std::string Utf8(std::string_view part) const;
};

// The lines that are neither blank nor remarks, whatever their line ends. A byte order mark may announce UTF-16.
std::vector<TextLine> ReadLines(const std::filesystem::path& path);

// Without the white space at its ends, no-break and ideographic spaces included.
std::string_view Trimmed(std::string_view text);

// Whether it starts with ; # -- or a typographic dash.
bool IsRemark(std::string_view text);

// Up to the first remark that follows white space, trimmed.
std::string_view WithoutRemark(std::string_view text);

}  // namespace binlogsync
