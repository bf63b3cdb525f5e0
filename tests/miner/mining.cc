#include "tests/miner/mining.h"

#include <utility>

#include "common/mysql/source.h"
#include "miner/miner.h"

namespace binlogsync::test {
namespace {

std::string NewPipelineName() {
  static int made = 0;
  return "p" + std::to_string(++made);
}

std::string StagingUrl(PostgresServer& server) {
  static const std::string kShared = SharedPostgres().Url(SharedPostgres().CreateDatabase());
  return &server == &SharedPostgres() ? kShared : server.Url(server.CreateDatabase());
}

}  // namespace

void Await(const std::function<bool()>& is_met) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  while (!is_met()) {
    if (std::chrono::steady_clock::now() > deadline) throw std::runtime_error("what was awaited never came");
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

MySqlServer& UsualSource(Flavour flavour) {
  Options options = flavour >= Flavour::kMySql84 ? GtidOptions(flavour) : Options{};
  options.emplace_back("--secure-file-priv=");  // For LOAD DATA.
  return SharedMySql(flavour, options);
}

Mining::Mining(MySqlServer& source, PostgresServer& staging)
    : database(source.CreateDatabase()),
      staging_url(StagingUrl(staging)),
      config{.name = NewPipelineName(), .source = {source.cdc()}},
      filter{{.databases = {database}, .exclude = {"ignored"}}},
      reader(staging_url, config.name),
      source_(source) {
  log::SetLevel(log::Level::kWarning);
  Rewind({SourcePosition()});
  Start();
}

Position Mining::SourcePosition() const {
  mysql::Connection connection(config.source.address);
  return mysql::CurrentPosition(connection);
}

void Mining::Start() {
  Stop();
  miner_ = std::jthread([copy = config, url = staging_url](const std::stop_token& stop) {
    RunMiner(copy, url, Persistence::kDaemon, stop);
  });
}

void Mining::Rewind(ResumePoint start) {
  epoch_ = reader.Rewind(start, filter);
  after_ = 0;
  transcript = {.end = std::move(start)};
}

Lines Mining::Drain() {
  const Position goal = SourcePosition();
  Await([&] {
    for (const staging::Segment& segment : reader.Fetch(epoch_, after_, 16 << 20)) {
      transcript.Read(segment);
      after_ = segment.number;
    }
    if (reclaims) reader.Reclaim(epoch_, after_);
    if (const std::string error = reader.Describe().miner_error; !error.empty()) throw std::runtime_error(error);
    return transcript.end->position.Includes(goal);
  });
  return std::exchange(transcript.lines, {});
}

Lines Mining::Stage(std::string_view script) {
  Run(script);
  return Drain();
}

Lines Mining::StageRows(std::string_view script) {
  Lines lines = Stage(script);
  std::erase_if(lines, [](const std::string& line) { return line == "begin" || line.starts_with("statement "); });
  return lines;
}

std::string Mining::AwaitError() {
  std::string error;
  Await([&] { return !(error = reader.Describe().miner_error).empty(); });
  return error;
}

}  // namespace binlogsync::test
