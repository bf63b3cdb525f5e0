#include "cli/gpfdist/encodings.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <map>

#include "common/model/error.h"
#include "common/model/table.h"

namespace binlogsync::cli {
namespace {

// From Greenplum's name, without punctuation, to MySQL's. MySQL's latin1 is Windows-1252.
const std::map<std::string, std::string>& Encodings() {
  static const std::map<std::string, std::string> kEncodings{
      {"big5", "big5"},       {"euccn", "gb2312"},   {"eucjp", "eucjpms"},  {"euckr", "euckr"},
      {"gb18030", "gb18030"}, {"gbk", "gbk"},        {"koi8r", "koi8r"},    {"koi8u", "koi8u"},
      {"latin2", "latin2"},   {"latin5", "latin5"},  {"latin7", "latin7"},  {"sjis", "cp932"},
      {"utf8", "utf8mb4"},    {"win1250", "cp1250"}, {"win1251", "cp1251"}, {"win1252", "latin1"},
      {"win1256", "cp1256"},  {"win1257", "cp1257"}, {"win866", "cp866"}};
  return kEncodings;
}

}  // namespace

const text::Charset* CharsetOfEncoding(const std::string& encoding) {
  std::string name = LowerName(encoding);
  std::erase_if(name, [](char character) { return character == '_' || character == '-'; });
  if (const auto found = Encodings().find(name); found != Encodings().end()) return CharsetAsStored(found->second);
  std::string known;
  for (const auto& [each, charset] : Encodings()) known += (known.empty() ? "" : ", ") + each;
  throw Error(ErrorCode::kConfig, fmt::format("the encoding {} is not supported", encoding), "use one of " + known);
}

const text::Charset* CharsetAsStored(const std::string& mysql_charset) {
  const auto is_it = [&](const auto& entry) { return entry.second == mysql_charset; };
  const bool is_known = mysql_charset == "sjis" || mysql_charset == "ujis" || std::ranges::any_of(Encodings(), is_it);
  return is_known && mysql_charset != "utf8mb4" ? &text::Charset::Named(mysql_charset) : nullptr;
}

std::string EncodingOfCharset(const text::Charset* charset) {
  const std::string_view name = charset == nullptr ? "utf8mb4" : charset->name();
  const auto found = std::ranges::find_if(Encodings(), [&](const auto& entry) { return entry.second == name; });
  std::string encoding = found != Encodings().end() ? found->first : name == "ujis" ? "eucjp" : std::string(name);
  for (char& letter : encoding) letter = static_cast<char>(std::toupper(letter));
  return encoding;
}

}  // namespace binlogsync::cli
