#pragma once

#include <string>

#include "common/model/file_options.h"
#include "common/model/layout.h"
#include "common/text/charset.h"
#include "target/files/moments.h"

namespace binlogsync::files {

// FileOptions checked, and with what the format decides filled in.
struct Style {
  // Throws kConfig if the options do not work, or not together.
  explicit Style(const FileOptions& given);

  // Whether the encoding has all the characters. `scratch` may get them in it.
  bool CanEncode(std::string_view utf8, std::string& scratch) const;
  // Throws kTargetConflict unless it has those of the table's name and its columns'.
  void RequireEncodableNames(const Layout& table) const;
  // Whole lines in the encoding. The result borrows from one of the arguments.
  std::string_view Encode(std::string_view utf8, std::string& scratch) const;

  // With the dot: ".csv.gz".
  [[nodiscard]] std::string Extension() const;
  // Differs between styles whose files a reader must take differently.
  [[nodiscard]] std::string Fingerprint() const;

  FileOptions options;
  const text::Charset* charset;  // Null for UTF-8.
  std::string delimiter;
  std::string null_text;
  bool has_header;
  MomentPattern date;
  MomentPattern datetime;
  MomentPattern time;
  TimeZone zone;
};

}  // namespace binlogsync::files
