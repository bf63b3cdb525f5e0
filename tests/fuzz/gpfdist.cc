#include "common/model/error.h"
#include "snapshot/gpfdist/scans.h"
#include "tests/fuzz/encoding.h"
#include "tests/fuzz/targets.h"

namespace binlogsync::fuzz {
namespace {

gpfdist::Request RequestFrom(std::string_view text) {
  const std::vector<std::string_view> lines = Split(text, "\n");
  return gpfdist::ParseRequest(lines[0], [&lines](const char* name) {
    const std::string start = std::string(name) + ": ";
    for (const std::string_view line : lines) {
      if (line.starts_with(start)) return std::string(line.substr(start.size()));
    }
    return std::string();
  });
}

// One row in the format that was asked for, made of the request's own bytes.
std::shared_ptr<gpfdist::Feed> FeedFor(const gpfdist::Request& request) {
  const Column text{.name = "c", .type = ColumnType::kText, .charset = "utf8mb4"};
  const std::vector<std::string> types(2, "text");
  gpfdist::TextRows rows(PlainLayout({.columns = {text, text}}), types, request.format);
  const std::array values{Value::Bytes(request.transform),
                          request.path.empty() ? Value::Null() : Value::Bytes(request.path[0])};
  std::string row;
  rows.encoder().EncodeRow(values, row, nullptr);
  auto feed = std::make_shared<gpfdist::Feed>();
  feed->Open();
  rows.Push(std::array{std::string_view(row)}, *feed);
  feed->Finish();
  return feed;
}

}  // namespace

void FuzzGpfdist(const Input& input) {
  gpfdist::Scans scans(FeedFor);
  std::vector<gpfdist::Request> joined;
  try {
    for (std::size_t place = 0; place < input.size(); ++place) {
      gpfdist::Request request = RequestFrom(input[place]);
      Require(request.segment < request.segments, "a segment is one of the segments");
      for (const std::string& name : request.path) {
        Require(gpfdist::OneLine(name).find_first_of("\r\n") == std::string::npos, "a name stays in its status line");
      }
      scans.Join(request)->Take(gpfdist::Feed::State::kStarting, [] {});
      joined.push_back(std::move(request));
    }
  } catch (const gpfdist::Refusal& refusal) {
    throw Error(ErrorCode::kConfig, refusal.message);
  }
  for (const gpfdist::Request& request : joined) scans.Leave(request);
  scans.Sweep();
}

}  // namespace binlogsync::fuzz
