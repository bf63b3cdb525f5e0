#include "snapshot/gpfdist/request.h"

#include <fmt/core.h>

#include <array>
#include <boost/url/parse.hpp>
#include <boost/url/url_view.hpp>
#include <charconv>

#include "common/config/setting.h"
#include "common/config/urls.h"
#include "common/model/bytes.h"
#include "snapshot/gpfdist/feed.h"

namespace binlogsync::gpfdist {
namespace {

unsigned ParseHeaderNumber(std::string_view text, std::string_view name) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  unsigned number = 0;
  const auto [end, failure] = std::from_chars(text.begin(), text.end(), number);
  if (failure != std::errc() || end != text.end()) throw Refusal{400, fmt::format("{} is missing or malformed", name)};
  return number;
}

// "m1x 34q 34n0h0": whether it is CSV, the escape and the quote, the line end, and whether there is a header. The
// last needs nothing: a server is to strip the header line, and there is none.
RowFormat ParseFormat(const std::string& options, const std::string& line_end_hex) {
  RowFormat format;
  if (options.empty()) return format;
  if (!HasForm(options, "m[01]x *[0-9]{1,3}q *[0-9]{1,3}(n[0-3])?h[01]"))
    throw Refusal{400, "X-GP-CSVOPT is malformed"};
  const auto number_after = [&options](char letter) {
    const std::size_t at = options.find(letter);
    return at == std::string::npos ? 0 : std::stoi(options.substr(at + 1));
  };
  const int escape = number_after('x');
  const int quote = number_after('q');
  format.is_csv = number_after('m') == 1;
  if (escape > 127 || quote > 127 || (format.is_csv && (escape == 0 || quote == 0))) {
    throw Refusal{400, "QUOTE and ESCAPE must be ASCII characters"};
  }
  // ESCAPE 'OFF' arrives as its first letter.
  const bool is_off = !format.is_csv && (escape == 'O' || escape == 'o');
  format.escape = static_cast<char>(is_off ? 0 : escape);
  format.quote = static_cast<char>(quote);
  format.line_end = std::array{"\n", "\n", "\r", "\r\n"}.at(number_after('n'));
  if (format.is_csv) {
    format.delimiter = ',';
    format.null.clear();
  }
  if (!line_end_hex.empty()) {
    if (!HasForm(line_end_hex, "0a|0d|0d0a")) throw Refusal{400, "lines can end only with LF, CR or CRLF"};
    format.line_end = FromHex(line_end_hex);
  }
  return format;
}

void ParseTarget(std::string_view target, Request& request) {
  // Greenplum sends a location as it was written, so names and delimiters may come unescaped.
  std::string escaped;
  for (const char& character : target) {
    const bool is_structure = std::string_view("/?&=%").find(character) != std::string_view::npos;
    escaped += is_structure ? std::string(1, character) : PercentEncoded({&character, 1});
  }
  const auto url = boost::urls::parse_origin_form(escaped);
  if (!url) throw Refusal{400, "the location is malformed"};
  for (const auto& part : url->encoded_segments()) {
    if (!part.empty()) request.path.push_back(part.decode());
  }
  for (const auto& parameter : url->encoded_params()) {
    if (!parameter.key.empty()) request.parameters[parameter.key.decode()] = parameter.value.decode();
  }
}

}  // namespace

Request ParseRequest(std::string_view target, const std::function<std::string(const char* name)>& header) {
  // Protocol 0 ends the rows by closing the connection, so a failure would pass for a short table.
  if (header("X-GP-PROTO") != "1") throw Refusal{400, "only Greenplum's readable external tables are served"};
  Request request{.transform = header("X-GP-TRANSFORM"),
                  .format = ParseFormat(header("X-GP-CSVOPT"), header("X-GP-LINE-DELIM-STR")),
                  .segment = ParseHeaderNumber(header("X-GP-SEGMENT-ID"), "X-GP-SEGMENT-ID"),
                  .segments = ParseHeaderNumber(header("X-GP-SEGMENT-COUNT"), "X-GP-SEGMENT-COUNT")};
  if (request.segment >= request.segments) throw Refusal{400, "X-GP-SEGMENT-ID is out of range"};
  ParseTarget(target, request);
  for (const char* name : {"X-GP-XID", "X-GP-CID", "X-GP-SN"}) {
    if (header(name).empty()) throw Refusal{400, fmt::format("{} is missing", name)};
    AppendSized(request.scan, header(name));
  }
  AppendSized(request.scan, header("X-GP-SESSION-ID"));
  request.scan += target;
  constexpr std::size_t kMostScanBytes = 1024;
  if (request.scan.size() > kMostScanBytes) throw Refusal{400, "the location is too long"};
  return request;
}

}  // namespace binlogsync::gpfdist
