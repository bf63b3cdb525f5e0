#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "tests/support/scratch.h"

namespace binlogsync::test {

enum class Daemon { kMiner, kLoader };

inline constexpr std::array kDaemons{Daemon::kMiner, Daemon::kLoader};

struct PipelineSettings {
  std::string source_url;
  std::string target_url;
  std::string staging_url;  // Empty for a private staging.
  // Further keys, each as one line of YAML such as "indexes: true".
  std::vector<std::string> source;
  std::vector<std::string> target;
  std::vector<std::string> staging;
  std::vector<std::string> top_level;
};

// One config file, and the built programs run on it as a user would. What fails throws, with the programs' logs.
// Daemons end with the thread that started them.
class Pipeline {
 public:
  explicit Pipeline(const PipelineSettings& settings) { Configure(settings); }
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;
  ~Pipeline();

  // Rewrites the file, for the programs started from now on.
  void Configure(const PipelineSettings& settings);

  // `binlogsync WORDS -c FILE`. Does not throw for a failure of the program.
  Outcome Run(std::vector<std::string> words);

  // `binlogsync run --until-caught-up`.
  void CatchUp();
  // `binlogsync wait`.
  void Wait();

  void Start();
  // `variable` is one more for its environment, as NAME=VALUE.
  void Start(Daemon daemon, const std::string& variable = "");
  // Whether it has ended by itself. Then it may be started again.
  bool HasEnded(Daemon daemon);
  // With SIGKILL. Throws if the daemon had ended by itself.
  void Kill(Daemon daemon);
  // With SIGTERM. Throws unless each daemon then exits with 0.
  void Stop();

  [[nodiscard]] pid_t ProcessId(Daemon daemon) const { return daemons_.at(daemon).id(); }

  // All that the daemons have logged.
  [[nodiscard]] std::string Log() const { return ReadFile(files_ / "daemons.log"); }

 private:
  void End(Daemon daemon, int signal, int expected_status);
  void Require(const std::vector<std::string>& words);

  ScratchDirectory files_;
  std::map<Daemon, Process> daemons_;
};

}  // namespace binlogsync::test
