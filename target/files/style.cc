#include "target/files/style.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <map>

#include "common/model/error.h"

namespace binlogsync::files {
namespace {

using FileFormat = FileOptions::Format;

const text::Charset* FindEncoding(const std::string& encoding) {
  static const std::map<std::string, std::string> kAliases{
      {"cp936", "gbk"},          {"euccn", "gb2312"},  {"eucjp", "ujis"},         {"iso88592", "latin2"},
      {"shiftjis", "sjis"},      {"usascii", "ascii"}, {"windows1250", "cp1250"}, {"windows1251", "cp1251"},
      {"windows1252", "latin1"}, {"cp1252", "latin1"}};
  std::string name = LowerName(encoding);
  std::erase_if(name, [](char character) { return character == '_' || character == '-'; });
  if (name == "utf8" || name == "utf8mb4") return nullptr;
  if (const auto alias = kAliases.find(name); alias != kAliases.end()) name = alias->second;
  if (name != "binary" && text::IsCharset(name) && text::Charset::Named(name).extends_ascii()) {
    return &text::Charset::Named(name);
  }
  throw Error(ErrorCode::kConfig, fmt::format("the encoding {} is not supported", encoding),
              "use UTF-8, GBK, GB18030, Big5, windows-1252, or MySQL's name of another that extends ASCII");
}

void RefuseIdleOptions(const FileOptions& options) {
  const auto refuse = [](bool is_set, std::string_view key, std::string_view where) {
    if (!is_set) return;
    throw Error(ErrorCode::kConfig, fmt::format("target.files.{} does not apply to {}", key, where), "remove it");
  };
  if (options.format == FileFormat::kJsonLines || options.format == FileFormat::kSql) {
    refuse(options.delimiter.has_value(), "delimiter", "this format");
    refuse(options.null_text.has_value(), "null_text", "this format");
    refuse(options.header.value_or(false), "header", "this format");
  }
  if (options.format == FileFormat::kSql) {
    refuse(!options.date_format.empty(), "date_format", "SQL");
    refuse(!options.datetime_format.empty(), "datetime_format", "SQL");
    refuse(!options.time_zone.empty(), "time_zone", "SQL");
  }
  if (options.directory.empty()) {
    refuse(options.compression != FileOptions::Compression::kNone, "compression", "standard output");
    refuse(options.header.value_or(false) && !options.is_job, "header", "a stream on standard output");
  }
}

void RequireClearSeparators(const Style& style) {
  const auto is_unfit = [](unsigned char byte) {
    return byte >= 0x80 || std::isalnum(byte) != 0 || std::string_view("\\\"\r\n").find(byte) != std::string_view::npos;
  };
  const bool is_csv = style.options.format == FileFormat::kCsv;
  if (style.delimiter.empty() || std::ranges::any_of(style.delimiter, is_unfit) ||
      (is_csv && style.delimiter.size() > 1)) {
    throw Error(ErrorCode::kConfig, "target.files.delimiter cannot be told from values",
                R"(use ASCII marks such as , or |, one alone for CSV, and write a tab as "\t" in double quotes)");
  }
  if (style.null_text.find_first_of(style.delimiter + "\"\r\n") != std::string::npos) {
    throw Error(ErrorCode::kConfig, "target.files.null_text holds the delimiter, a quote or a line break");
  }
}

}  // namespace

Style::Style(const FileOptions& given)
    : options(given),
      charset(FindEncoding(given.encoding)),
      delimiter(given.delimiter.value_or(given.format == FileFormat::kCsv ? "," : "\t")),
      null_text(given.null_text.value_or(given.format == FileFormat::kCsv ? "" : "\\N")),
      has_header(given.header.value_or(given.format == FileFormat::kCsv)),
      date(given.date_format),
      datetime(given.datetime_format),
      time(given.datax ? given.datax->time_format : ""),
      zone(given.time_zone) {
  if (!options.datax) {
    RefuseIdleOptions(options);
    RequireClearSeparators(*this);
  }
  std::string fixed = delimiter + null_text + options.date_format + options.datetime_format;
  for (const std::string& name : options.datax.value_or(FileOptions::Datax()).header) fixed += name;
  if (std::string scratch; !CanEncode(fixed, scratch)) {
    throw Error(
        ErrorCode::kConfig,
        fmt::format("{} lacks a character of the delimiter, header, NULL text or date format", options.encoding));
  }
}

bool Style::CanEncode(std::string_view utf8, std::string& scratch) const {
  scratch.clear();
  return charset == nullptr || text::IsAsciiWithoutNul(utf8) || !charset->AppendFromUtf8(utf8, scratch);
}

void Style::RequireEncodableNames(const Layout& table) const {
  std::string names = table.schema + table.name;
  for (const LayoutColumn& column : table.columns) names += column.name;
  if (std::string scratch; options.datax || CanEncode(names, scratch)) return;
  throw Error(ErrorCode::kTargetConflict,
              fmt::format("{} lacks a character in the name of {} or of one of its columns", options.encoding,
                          table.source.ToString()),
              "leave that out, or write UTF-8 to another directory");
}

std::string_view Style::Encode(std::string_view utf8, std::string& scratch) const {
  if (charset == nullptr || text::IsAsciiWithoutNul(utf8)) return utf8;
  // Values were checked one by one, so this is the last guard against a silent loss.
  if (CanEncode(utf8, scratch) || options.substitutes) return scratch;
  throw Error(ErrorCode::kTargetConflict, fmt::format("a row has a character that {} lacks", options.encoding),
              "set target.files.unencodable to substitute");
}

std::string Style::Extension() const {
  constexpr std::array kFormats{".jsonl", ".csv", ".txt", ".sql"};
  constexpr std::array kCompressions{"", ".gz", ".bz2"};
  return std::string(kFormats.at(static_cast<std::size_t>(options.format))) +
         kCompressions.at(static_cast<std::size_t>(options.compression));
}

std::string Style::Fingerprint() const {
  return fmt::format("{}\n{}\n{}\n{}\n{}\n{}\n{}\n{}", Extension(), charset == nullptr ? "" : charset->name(),
                     delimiter, null_text, has_header, options.date_format, options.datetime_format, options.time_zone);
}

}  // namespace binlogsync::files
