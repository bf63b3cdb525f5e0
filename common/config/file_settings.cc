#include "common/config/file_settings.h"

namespace binlogsync {

void ReadFileSettings(const Setting& section, FileOptions& files) {
  const auto choice = []<class Enum>(Enum& chosen, const std::vector<std::string_view>& words) {
    return [&chosen, words](const Setting& value) { chosen = static_cast<Enum>(value.Choice(words)); };
  };
  section.Read({
      {"format", choice(files.format, {"jsonl", "csv", "text", "sql"})},
      {"encoding", [&](const Setting& value) { files.encoding = value.Text(); }},
      {"unencodable", choice(files.substitutes, {"stop", "substitute"})},
      {"delimiter", [&](const Setting& value) { files.delimiter = value.Text(); }},
      {"null_text", [&](const Setting& value) { files.null_text = value.Written(); }},
      {"header", [&](const Setting& value) { files.header = value.Flag(); }},
      {"date_format", [&](const Setting& value) { files.date_format = value.Text(); }},
      {"datetime_format", [&](const Setting& value) { files.datetime_format = value.Text(); }},
      {"time_zone", [&](const Setting& value) { files.time_zone = value.Text(); }},
      {"compression", choice(files.compression, {"none", "gzip", "bzip2"})},
      {"readers", choice(files.readers, {"owner", "group", "all"})},
  });
}

}  // namespace binlogsync
