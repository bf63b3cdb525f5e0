#include "cli/mysql2pgsql/migration.h"

#include <atomic>
#include <thread>

#include "cli/mysql2pgsql/appender.h"
#include "common/service/log.h"
#include "common/service/printable.h"
#include "snapshot/row_buffer.h"
#include "snapshot/table_reader.h"
#include "target/postgres/bookkeeping.h"

namespace binlogsync::migration {
namespace {

using Clock = std::chrono::steady_clock;

double MillisecondsSince(Clock::time_point start) {
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

struct Tally {
  std::uint64_t read = 0;
  std::uint64_t written = 0;
};

// Kept from task to task, unless one fails.
struct Servers {
  mysql::Connection source;
  postgres::Connection target;
};

void RunTask(const Config& config, const Task& task, Servers& servers, Tally& tally) {
  const TaskShape shape = ShapeOf(config, servers.source, task);
  Appender appender(servers.target, shape.layout, task.target_name.empty() ? task.source.table : task.target_name,
                    task.is_query ? Appender::Match::kByPosition : Appender::Match::kByName,
                    config.mysql2pgsql.ignored_errors);
  std::uint64_t substituted = 0;
  std::vector<std::uint64_t> numbers;  // Of the rows in the buffer.
  snapshot::RowBuffer buffer(appender.encoder(), [&](auto rows, auto altered) {
    appender.Write(rows, numbers);
    numbers.clear();
    substituted += altered.size();
  });
  const auto add = [&](std::span<const Value> values) {
    ++tally.read;
    try {
      buffer.Add(values);
      numbers.push_back(tally.read);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kTargetRefused) throw;
      // The encoder names the key, if there is one.
      appender.Reject(shape.layout.key.empty() ? error.Within(fmt::format("row {}", tally.read)) : error);
    }
    if (buffer.full()) buffer.Flush();
  };
  shape.query.empty() ? snapshot::ReadRows(servers.source, shape.table, shape.layout, "", add)
                      : snapshot::ReadQueryRows(servers.source, shape.table, shape.query, add);
  buffer.Flush();
  appender.Commit();
  tally.written = tally.read - appender.rejected();
  const std::string name = task.Name();
  if (appender.rejected() > 0) log::Warning("{}: {} refused rows are left out", name, appender.rejected());
  if (substituted > 0) log::Warning("{}: {} values that the target cannot hold got substitutes", name, substituted);
}

class Migration {
 public:
  Migration(const Config& config, std::span<const Task> tasks) : config_(config), tasks_(tasks) {}

  void Work(std::size_t thread, const std::stop_token& stop) {
    std::optional<Servers> servers;
    for (std::size_t place = next_++; place < tasks_.size() && !stop.stop_requested(); place = next_++) {
      const Task& task = tasks_[place];
      const Clock::time_point began = Clock::now();
      Tally tally;
      try {
        if (!servers) servers = Servers{mysql::Connection(config_.source.address), postgres::ConnectToTarget(config_)};
        const std::stop_callback on_stop(stop, [&servers] { servers->source.Interrupt(); });
        RunTask(config_, task, *servers, tally);
        ++succeeded_;
        fmt::print(stderr, "thread {} migrate task {} table {} {} rows complete, time cost {:.3f} ms\n", thread, place,
                   Printable(task.Name()), tally.written, MillisecondsSince(began));
      } catch (const Error& error) {
        log::Failure("{} is not copied: {}", task.Name(), stop.stop_requested() ? "stopped" : error.Describe());
        servers.reset();
      }
      read_ += tally.read;
      written_ += tally.written;
    }
  }

  [[nodiscard]] bool Report(Clock::time_point began) const {
    fmt::print(stderr, "Number of rows migrated: {} (number of source tables' rows: {})\n", written_.load(),
               read_.load());
    fmt::print(stderr, "Data sync time cost {:.3f} ms\n", MillisecondsSince(began));
    // In the original's spelling, which scripts look for.
    if (succeeded_ < tasks_.size()) fmt::print(stderr, "errors occured during migration\n");
    return succeeded_ == tasks_.size();
  }

 private:
  const Config& config_;
  std::span<const Task> tasks_;
  std::atomic<std::size_t> next_ = 0;
  std::atomic<std::size_t> succeeded_ = 0;
  std::atomic<std::uint64_t> read_ = 0;
  std::atomic<std::uint64_t> written_ = 0;
};

}  // namespace

bool Migrate(const Config& config, std::span<const Task> tasks, std::uint64_t threads, const std::stop_token& stop) {
  const Clock::time_point began = Clock::now();
  fmt::print(stderr, "Starting data sync\n");
  Migration migration(config, tasks);
  std::vector<std::jthread> workers;
  while (workers.size() < std::min<std::uint64_t>(threads, tasks.size())) {
    workers.emplace_back([&migration, &stop, thread = workers.size()] { migration.Work(thread, stop); });
  }
  for (std::jthread& worker : workers) worker.join();
  return migration.Report(began);
}

}  // namespace binlogsync::migration
