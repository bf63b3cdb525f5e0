#pragma once

#include <set>

#include "tests/support/mysql_target.h"

namespace binlogsync::test {

// A directory of SQL files, and a server that replays them before each look at it.
class FilesSite final : public Site {
 public:
  explicit FilesSite(MySqlServer& server) : replica_(server) {}

  [[nodiscard]] std::string Url() const override { return "file://" + directory_.path().string(); }
  [[nodiscard]] std::vector<std::string> Settings() const override {
    return {"schema: " + replica_.database(), "files: {format: sql}"};
  }

  std::string Run(const std::string& script) override { return Replayed().Run(script); }
  std::string DifferenceFrom(MySqlServer& source, const std::string& database) override {
    return Replayed().DifferenceFrom(source, database);
  }

 private:
  MySqlSite& Replayed() {
    std::string script;
    for (const auto& file :
         std::set<std::filesystem::path>(std::filesystem::directory_iterator(directory_.path()), {})) {
      if (file.extension() != ".sql") continue;
      script += ReadFile(file);
      std::filesystem::remove(file);
    }
    replica_.server().Run(script);
    return replica_;
  }

  ScratchDirectory directory_;
  MySqlSite replica_;
};

}  // namespace binlogsync::test
