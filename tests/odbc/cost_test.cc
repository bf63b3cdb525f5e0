// What a copy and a catch-up cost through each driver. BINLOGSYNC_ODBC_ROWS gives the figures of docs/odbc.md.

#include <sys/resource.h>

#include <iostream>

#include "tests/odbc/fixture.h"
#include "tests/support/bank.h"
#include "tests/support/proxy.h"

namespace binlogsync::test {
namespace {

// Of the programs that have ended.
double ProgramSeconds() {
  rusage used{};
  getrusage(RUSAGE_CHILDREN, &used);
  const auto seconds = [](const timeval& time) { return time.tv_sec + 1e-6 * time.tv_usec; };
  return seconds(used.ru_utime) + seconds(used.ru_stime);
}

// With those of its child processes that have ended.
double ServerSeconds(const Server& server) {
  double ticks = 0;
  for (const auto& file : std::filesystem::directory_iterator(server.data_directory())) {
    if (file.path().extension() != ".pid") continue;
    const std::string status = ReadFile(fmt::format("/proc/{}/stat", std::stoi(ReadFile(file.path()))));
    std::istringstream fields(status.substr(status.rfind(')')));
    std::string field;
    for (int number = 2; number <= 17 && fields >> field; ++number) ticks += number >= 14 ? std::stod(field) : 0;
  }
  return ticks / static_cast<double>(sysconf(_SC_CLK_TCK));
}

using Cost = LinkFixture;

TEST_P(Cost, NoRowTakesARoundTripOfItsOwn) {
  const unsigned rows = NumberFromEnvironment("BINLOGSYNC_ODBC_ROWS", 8000);
  const Server& server = OdbcDatabase::SharedServer(GetParam());
  const Proxy proxy(server.port());
  PostgresServer staging;
  settings.staging_url = staging.Url(staging.CreateDatabase());
  settings.target_url = target.UrlAt(proxy.port());
  pipeline.Configure(settings);
  const auto measure = [&](const char* what, const std::string& script) {
    Source(script);
    const std::uint64_t trips = proxy.round_trips();
    const double program = ProgramSeconds();
    const double served = ServerSeconds(server);
    pipeline.CatchUp();
    std::cout << fmt::format(
        "{} {} of {} rows: {} round trips, CPU {:.2f} s in binlogsync and {:.2f} s in the target\n", GetParam().name,
        what, rows, proxy.round_trips() - trips, ProgramSeconds() - program, ServerSeconds(server) - served);
    EXPECT_LT(proxy.round_trips() - trips, 1000 + rows / 20) << what;
  };
  const auto add = [](unsigned after, unsigned count) {
    return fmt::format("INSERT INTO t SELECT seq + {}, seq, REPEAT(MD5(seq), 3), MD5(-seq) FROM seq_1_to_{};", after,
                       count);
  };
  measure("copy", "CREATE TABLE t (id INT PRIMARY KEY, k INT, c VARCHAR(120), pad VARCHAR(60));" + add(0, rows));
  measure("catch-up", "UPDATE t SET k = k + 1 WHERE id % 2 = 0; DELETE FROM t WHERE id % 4 = 1;" + add(rows, rows / 4));
  EXPECT_EQ(target.DifferenceFrom(source(), database), "");
}

INSTANTIATE_FOR_LINKS(Cost, kPostgresLink, kStandardLink, kMariaDbLink);

}  // namespace
}  // namespace binlogsync::test
