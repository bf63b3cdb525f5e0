#include "common/mysql/hosts.h"

#include <fmt/core.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>

#include "common/mysql/history.h"
#include "common/mysql/source.h"
#include "common/service/deadlines.h"
#include "common/service/log.h"
#include "common/service/vitals.h"

namespace binlogsync::mysql {
namespace {

// How long the other hosts are waited for once a primary has answered.
constexpr std::chrono::seconds kPatienceBesidePrimary{2};

struct Candidate {
  std::string place;
  std::optional<Connection> connection;
  std::optional<Error> failure;
  int rank = 0;  // Zero for a primary.
  GtidSet gtids;
};

int RankOf(Connection& host) { return (IsReadOnly(host) ? 2 : 0) + (IsReplicating(host) ? 1 : 0); }

Candidate Ask(const Address& address, std::chrono::seconds read_timeout) try {
  Connection connection(address, read_timeout);
  const int rank = RankOf(connection);
  GtidSet gtids = GtidSet::Parse(
      connection.QueryValue(connection.is_mariadb() ? "SELECT @@gtid_binlog_pos" : "SELECT @@global.gtid_executed"));
  return {address.Place(), std::move(connection), std::nullopt, rank, std::move(gtids)};
} catch (const Error& error) {
  return {address.Place(), std::nullopt, error};
}

// Asks all hosts at once, so that a silent one holds up nobody for long. Its thread is left to end by itself.
class Survey {
 public:
  Survey(const std::vector<Address>& hosts, std::chrono::seconds read_timeout) {
    shared_->answers.resize(hosts.size());
    for (std::size_t place = 0; place < hosts.size(); ++place) {
      std::thread([shared = shared_, host = hosts[place], place, read_timeout] {
        Candidate answer = Ask(host, read_timeout);
        const std::lock_guard lock(shared->mutex);
        shared->answers[place] = std::move(answer);
        shared->changed.notify_one();
      }).detach();
    }
  }

  // The best of those that have not been taken. Empty when no other will answer in time.
  std::optional<Candidate> TakeBest() {
    const vitals::Waiting waiting("the source");
    std::unique_lock lock(shared_->mutex);
    const auto have_all = [this] {
      return std::ranges::all_of(shared_->answers, [](const auto& answer) { return answer.has_value(); });
    };
    shared_->changed.wait_until(lock, began_ + kPatienceBesidePrimary, have_all);
    shared_->changed.wait_until(lock, began_ + kPatienceBesidePrimary + deadlines::Connecting(),
                                [&] { return have_all() || (Best() != nullptr && Best()->rank == 0); });
    Candidate* const best = Best();
    if (best == nullptr) return std::nullopt;
    return Candidate{best->place, std::exchange(best->connection, std::nullopt), std::nullopt, best->rank};
  }

  // Of the hosts that did not answer.
  std::vector<Candidate> Failures(const std::vector<Address>& hosts) {
    const std::lock_guard lock(shared_->mutex);
    std::vector<Candidate> failures;
    for (std::size_t place = 0; place < hosts.size(); ++place) {
      const std::optional<Candidate>& answer = shared_->answers[place];
      if (answer && !answer->failure) continue;
      const Error silence(ErrorCode::kSourceUnavailable, "no answer", "check that the server is up");
      failures.push_back({hosts[place].Place(), std::nullopt, answer ? answer->failure : silence});
    }
    return failures;
  }

 private:
  struct Shared {
    std::mutex mutex;
    std::condition_variable changed;
    std::vector<std::optional<Candidate>> answers;
  };

  [[nodiscard]] Candidate* Best() const {
    Candidate* best = nullptr;
    for (std::optional<Candidate>& each : shared_->answers) {
      if (!each || !each->connection) continue;
      const bool is_better =
          best == nullptr || each->rank < best->rank ||
          (each->rank == best->rank && each->gtids.Contains(best->gtids) && !best->gtids.Contains(each->gtids));
      if (is_better) best = &*each;
    }
    return best;
  }

  std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
};

// A refusal that will last says more than an outage, so it gives the code and the next step.
Error ErrorForAll(const std::vector<Candidate>& failures) {
  std::string causes;
  for (const Candidate& each : failures) {
    causes += fmt::format("{}{}: {}", causes.empty() ? "" : "; ", each.place, each.failure->what());
  }
  const auto lasting =
      std::ranges::find_if(failures, [](const Candidate& each) { return !IsTransient(each.failure->code()); });
  const Error& leading = *(lasting == failures.end() ? failures.front() : *lasting).failure;
  return {leading.code(), "no listed host can be used: " + causes, leading.remedy()};
}

bool IsRefusalOfBinlog(const Error& error) {
  return error.code() == ErrorCode::kSourceUnsuitable || error.code() == ErrorCode::kBinlogPurged;
}

Connection ConnectToOnly(const Address& address, const HostTest& test, std::chrono::seconds read_timeout) {
  Connection connection(address, read_timeout);
  try {
    if (test) test(connection);
  } catch (const Error& error) {
    if (IsRefusalOfBinlog(error) && RankOf(connection) == 0) throw RefusedPrimary(error);
    throw;
  }
  return connection;
}

// `read` is null unless the binlog is to be followed.
Connection Choose(const Address& address, const Position* read, const HostTest& test,
                  std::chrono::seconds read_timeout) {
  if (address.more_hosts.empty()) return ConnectToOnly(address, test, read_timeout);
  const std::vector<Address> hosts = address.EachHost();
  Survey survey(hosts, read_timeout);
  std::vector<Candidate> failures;
  std::string refused_primary;
  bool has_other_history = false;
  while (std::optional<Candidate> best = survey.TakeBest()) {
    try {
      if (best->rank != 0 && !refused_primary.empty() &&
          (has_other_history || (read != nullptr && read->Includes(CurrentPosition(*best->connection))))) {
        throw Error(ErrorCode::kSourceUnsuitable,
                    fmt::format("it cannot stand in for {}, which takes writes", refused_primary));
      }
      if (test) test(*best->connection);
      return std::move(*best->connection);
    } catch (const Error& error) {
      log::Debug("passing over {}: {}", best->place, error.what());
      failures.push_back({best->place, std::nullopt, error});
      if (best->rank != 0 || !IsRefusalOfBinlog(error)) continue;
      refused_primary = best->place;
      has_other_history = has_other_history || dynamic_cast<const OtherHistory*>(&error) != nullptr;
    }
  }
  std::ranges::move(survey.Failures(hosts), std::back_inserter(failures));
  if (!refused_primary.empty()) throw RefusedPrimary(ErrorForAll(failures));
  throw ErrorForAll(failures);
}

}  // namespace

Connection ConnectToBest(const Address& address, const HostTest& test, std::chrono::seconds read_timeout) {
  return Choose(address, nullptr, test, read_timeout);
}

Connection ConnectToFollow(const Address& address, const Position& read, const HostTest& test) {
  return Choose(address, &read, test, {});
}

Connection ConnectToContinuing(const Address& address, const Position& read, std::chrono::seconds read_timeout) {
  return ConnectToBest(
      address, [&read](Connection& host) { RequireHistory(host, read); }, read_timeout);
}

Connection ConnectPreferring(const Address& address, const Position& read, std::chrono::seconds read_timeout) {
  try {
    if (!address.more_hosts.empty() && !read.file.empty()) return ConnectToContinuing(address, read, read_timeout);
  } catch (const Error& error) {
    if (IsTransient(error.code())) throw;
  }
  return Connection(address, read_timeout);
}

}  // namespace binlogsync::mysql
