#pragma once

#include <functional>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "common/model/error.h"
#include "common/model/position.h"
#include "common/mysql/connection.h"
#include "common/postgres/connection.h"

namespace binlogsync::monitor {

struct Finding {
  enum class Kind { kFine, kWarning, kProblem };

  Kind kind = Kind::kFine;
  std::string topic;
  std::string text;
  std::string fix;
};

// What the preflight checks found. A problem keeps the pipeline from working; a warning is a risk or a cost.
class Findings {
 public:
  void Fine(std::string topic, std::string text) { Add({Finding::Kind::kFine, std::move(topic), std::move(text)}); }
  void Warn(std::string topic, std::string text, std::string fix) {
    Add({Finding::Kind::kWarning, std::move(topic), std::move(text), std::move(fix)});
  }
  void Problem(std::string topic, std::string text, std::string fix) {
    Add({Finding::Kind::kProblem, std::move(topic), std::move(text), std::move(fix)});
  }

  // Makes a problem of the Error that `check` throws, and then returns false. An outage is thrown on.
  bool Attempt(std::string topic, const std::function<void()>& check);

  [[nodiscard]] const std::vector<Finding>& all() const { return all_; }

 private:
  void Add(Finding finding) { all_.push_back(std::move(finding)); }

  std::vector<Finding> all_;
};

// Hand `use` a new connection. A stop breaks off both the connecting and the use with an Error. Of a list of
// hosts, one that has the history up to `read` is preferred.
void WithSource(const mysql::Address& address, const std::stop_token& stop,
                const std::function<void(mysql::Connection&)>& use, const Position& read = {});
void WithPostgres(const std::string& connection, postgres::Role role, const std::stop_token& stop,
                  const std::function<void(postgres::Connection&)>& use);

// Runs a daemon's checks beside its work, again after any outage until they get through, and logs what is amiss once.
std::jthread CheckInBackground(std::function<void(Findings&, const std::stop_token&)> check);

}  // namespace binlogsync::monitor
