#include "tests/bounds/rig.h"

#include <fmt/core.h>
#include <unistd.h>

#include <fstream>
#include <random>
#include <sstream>
#include <utility>

#include "common/model/bytes.h"

namespace binlogsync::test {
namespace {

// How many times over each daemon may hold the largest row.
constexpr std::uint64_t kPromisedRows = 4;

// Ten times the work may take this many times as long: caches and a busy machine blur the measurement, while
// quadratic work would show as a hundred.
constexpr double kLinearEnough = 20;
constexpr double kClockNoiseSeconds = 0.1;

MySqlServer& BoundsSource(Flavour flavour) {
  return SharedMySql(flavour, {"--max-allowed-packet=1G", "--sync-binlog=0", "--innodb-buffer-pool-size=1G",
                               "--key-buffer-size=256M", "--loose-sync-frm=0", "--max-binlog-size=256M"});
}

PostgresServer& BoundsPostgres() {
  static PostgresServer server({"fsync=off", "full_page_writes=off", "wal_level=minimal", "max_wal_senders=0"});
  return server;
}

std::uint64_t StatusField(const std::string& status, const std::string& name) {
  return std::stoull(status.substr(status.find(name + ":") + name.size() + 1));
}

}  // namespace

Usage UsageOf(pid_t process) {
  const std::filesystem::path folder = fmt::format("/proc/{}", process);
  const std::string status = ReadFile(folder / "status");
  const std::string stat = ReadFile(folder / "stat");
  // User and system time are the twelfth and thirteenth fields after the program's name.
  std::istringstream fields(stat.substr(stat.rfind(')') + 1));
  std::string skipped;
  for (int field = 0; field < 11; ++field) fields >> skipped;
  double user = 0;
  double system = 0;
  fields >> user >> system;
  return {(user + system) / static_cast<double>(sysconf(_SC_CLK_TCK)), StatusField(status, "VmHWM") << 10,
          StatusField(status, "VmRSS") << 10,
          static_cast<std::uint64_t>(std::distance(std::filesystem::directory_iterator(folder / "fd"), {})),
          StatusField(status, "Threads")};
}

std::uint64_t NumberInEnvironment(const char* name) {
  const char* text = std::getenv(name);
  return text == nullptr ? 0 : std::stoull(text);
}

bool IsLongForm() { return NumberInEnvironment("BINLOGSYNC_BOUNDS") != 0; }

std::string NameOf(Daemon daemon) { return daemon == Daemon::kMiner ? "miner" : "loader"; }

std::string ForEach(std::uint64_t count, std::string_view pattern) {
  std::string text;
  for (std::uint64_t number = 0; number < count; ++number) text += fmt::format(fmt::runtime(pattern), number);
  return text;
}

std::string SetNoise() {
  std::mt19937_64 random(1);
  std::string noise;
  while (noise.size() < kMegabyte) AppendBigEndian(noise, random(), 8);
  return "SET @noise = x'" + ToHex(noise) + "';";
}

Rig::Rig(Flavour flavour)
    : source(BoundsSource(flavour)),
      postgres(BoundsPostgres()),
      database(source.CreateDatabase()),
      target(postgres.CreateDatabase()),
      staging(postgres.CreateDatabase()),
      http_port(FreePort()),
      settings{.source_url = source.Url(database),
               .target_url = postgres.Url(target),
               .staging_url = postgres.Url(staging),
               .staging = {"max_size: 20GB"},
               .top_level = {fmt::format("metrics: {{miner: off, loader: '127.0.0.1:{}'}}", http_port)}},
      pipeline(settings) {}

// The full sizes would otherwise add up on the disk.
Rig::~Rig() {
  try {
    pipeline.Stop();
    source.Run("SET sql_log_bin = 0; DROP DATABASE " + database);
    for (const std::string& name : {target, staging}) {
      postgres.Connect("postgres", "postgres").Execute(fmt::format("DROP DATABASE {} WITH (FORCE)", name));
    }
    source.Run("FLUSH BINARY LOGS; PURGE BINARY LOGS BEFORE NOW() + INTERVAL 1 DAY");
  } catch (const std::exception& error) {
    ADD_FAILURE() << error.what();
  }
}

mysql::Connection Rig::ConnectToSource() const {
  mysql::Connection connection(source.root());
  connection.Query("USE " + database);
  return connection;
}

std::string Rig::Target(const std::string& script) {
  return postgres.Run(fmt::format("SET search_path = {}; {}", database, script), target);
}

std::uint64_t Rig::StagingBytes() const {
  return postgres.Connect(staging).Run("SELECT pg_database_size(current_database())").Integer(0, 0);
}

Outcome Rig::Get(std::string_view path) const {
  return RunCommand({.words = {"curl", "--silent", "--fail", "--noproxy", "*", "--max-time", "60",
                               fmt::format("http://127.0.0.1:{}{}", http_port, path)}});
}

void Rig::Tighten() {
  settings.target.emplace_back("batch_size: 1MB");
  pipeline.Configure(settings);
  most_bytes_ = 60 * kMegabyte;
}

void Rig::Wait() {
  const int minutes = IsLongForm() ? 60 : 5;
  Outcome outcome;
  for (int minute = 0; minute < minutes; ++minute) {
    outcome = pipeline.Run({"wait", "--timeout", "60"});
    if (outcome.status == 0) return;
    if (pipeline.Log().find("[target_") != std::string::npos && minute > 0) break;
  }
  const std::string log = pipeline.Log();
  throw std::runtime_error(outcome.output + log.substr(log.size() - std::min<std::size_t>(log.size(), 4000)));
}

void Rig::Measure(const std::string& step, std::uint64_t largest_row) {
  Wait();
  for (const Daemon daemon : kDaemons) Measure(step, daemon, largest_row);
  MeasureTarget(step);
}

void Rig::Measure(const std::string& step, Daemon daemon, std::uint64_t largest_row) {
  const pid_t process = pipeline.ProcessId(daemon);
  const Usage usage = UsageOf(process);
  const std::string name = fmt::format("{}: {}", step, NameOf(daemon));
  cpu_seconds[name] = CpuSince(process, usage);
  fmt::print("  {:<32} {:7.2f} CPU s, peak {:4} MB\n", name, cpu_seconds[name], usage.peak_bytes / kMegabyte);
  std::fflush(stdout);
  EXPECT_LT(usage.peak_bytes, most_bytes_ + kPromisedRows * largest_row) << name;
  std::ofstream(fmt::format("/proc/{}/clear_refs", process)) << "5";  // Starts the peak afresh.
}

// A statement that is quadratic costs the server, not the loader.
void Rig::MeasureTarget(const std::string& step) {
  const postgres::Result sessions = postgres.Connect("postgres", "postgres")
                                        .Run(
                                            "SELECT pid FROM pg_stat_activity WHERE datname = $1 AND application_name "
                                            "= 'binlogsync' ORDER BY backend_start",
                                            {target});
  const std::string name = step + ": target";
  for (int row = 0; row < sessions.rows(); ++row) {
    const auto process = static_cast<pid_t>(sessions.Integer(row, 0));
    try {
      cpu_seconds[name] += CpuSince(process, UsageOf(process));
    } catch (const std::exception&) {  // The session has ended meanwhile.
    }
  }
  fmt::print("  {:<32} {:7.2f} CPU s\n", name, cpu_seconds[name]);
}

double Rig::CpuSince(pid_t process, const Usage& now) {
  return now.cpu_seconds - std::exchange(cpu_measured_[process], now.cpu_seconds);
}

void Rig::ExpectEqual(const std::string& table, const std::string& columns, const std::string& bytes,
                      const std::string& source_table, const std::string& source_setup) {
  const std::string hash =
      fmt::format("left(md5(concat_ws('|', {}{})), 12)", columns, bytes.empty() ? "" : ", md5(" + bytes + ")");
  // On connections, since a command-line client is given only a few minutes.
  mysql::Connection connection = ConnectToSource();
  if (!source_setup.empty()) connection.Query(source_setup);
  const std::string wanted = connection.QueryValue(
      fmt::format("SELECT concat(count(*), ' ', coalesce(sum(cast(conv({}, 16, 10) AS UNSIGNED)), 0)) FROM {}", hash,
                  source_table.empty() ? table : source_table));
  const postgres::Result found = postgres.Connect(target).Execute(fmt::format(
      "SET search_path = {}; SELECT concat(count(*), ' ', coalesce(sum(('x' || {})::bit(48)::bigint), 0)) FROM {}",
      database, hash, table));
  EXPECT_EQ(found.Text(0, 0), wanted) << table;
}

void AtEachSize(std::uint64_t quick, std::uint64_t full, const std::function<void(Rig&, std::uint64_t)>& scenario,
                Flavour flavour) {
  const auto run = [&](std::uint64_t size) {
    fmt::print("size {}\n", size);
    Rig rig(flavour);
    if (!IsLongForm()) rig.Tighten();
    scenario(rig, size);
    return rig.cpu_seconds;
  };
  const std::uint64_t percent = NumberInEnvironment("BINLOGSYNC_BOUNDS");
  if (percent == 0) {
    run(quick);
    return;
  }
  const std::map<std::string, double> tenth = run(full * percent / 1000);
  for (const auto& [name, seconds] : run(full * percent / 100)) {
    if (name.starts_with("copy: target")) continue;  // The sessions of a copy end with it.
    EXPECT_LT(seconds, kLinearEnough * (tenth.at(name) + kClockNoiseSeconds)) << name;
  }
}

}  // namespace binlogsync::test
