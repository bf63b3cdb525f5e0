#pragma once

#include <thread>

#include "common/config/config.h"
#include "common/staging/reader.h"
#include "tests/miner/transcript.h"
#include "tests/support/servers.h"

namespace binlogsync::test {

// Throws if `is_met` stays false for a minute.
void Await(const std::function<bool()>& is_met);

// The servers that tests share: 5.7 and 8.0 without GTIDs, the others with.
MySqlServer& UsualSource(Flavour flavour);

// A miner of one new database, with the test in the loader's place.
class Mining {
 public:
  explicit Mining(MySqlServer& source, PostgresServer& staging = SharedPostgres());

  std::string Run(std::string_view script) { return source_.Run(script, database); }
  [[nodiscard]] Position SourcePosition() const;

  void Start();
  void Stop() { miner_ = {}; }
  // Also forgets the transcript.
  void Rewind(ResumePoint start);

  // Reads until staging includes the source's position, and returns the lines that are new.
  Lines Drain();
  Lines Stage(std::string_view script);
  // The same without statements and "begin".
  Lines StageRows(std::string_view script);
  std::string AwaitError();

  std::string database;
  std::string staging_url;
  Config config;
  staging::Filter filter;
  staging::Reader reader;
  Transcript transcript;
  bool reclaims = false;

 private:
  MySqlServer& source_;
  std::int64_t epoch_ = 0;
  std::int64_t after_ = 0;
  std::jthread miner_;
};

}  // namespace binlogsync::test
