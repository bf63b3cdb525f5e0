#include <fmt/core.h>

#include <array>
#include <iostream>
#include <utility>

#include "cli/table_choice.h"
#include "cli/verbs.h"
#include "cli/verify/verifier.h"
#include "common/model/plural.h"
#include "common/mysql/hosts.h"
#include "common/service/printable.h"

namespace binlogsync::cli {
namespace {

using verify::Verdict;

struct VerifyOptions {
  std::vector<std::string> patterns;
  bool repair = false;
  std::uint64_t limit = 100;
  double timeout = 30;
};

using TablesByVerdict = std::map<Verdict::Kind, std::set<TableName>>;

void CheckEach(const Config& config, verify::LoaderWatch& watch, const VerifyOptions& options,
               const std::set<TableName>& names, TablesByVerdict& judged, const std::stop_token& stop) {
  constexpr std::array kWords{"equal", "differs", "cannot tell"};
  verify::Verifier verifier(config, watch, options.limit == 0 ? UINT64_MAX : options.limit, stop);
  for (const TableName& name : names) {
    if (stop.stop_requested()) throw Error(ErrorCode::kSuperseded, "stopped before the end");
    const auto tell = [&name](const std::string& line) {
      std::cout << Printable(name.ToString() + ": " + line) << '\n';
    };
    const Verdict verdict = verifier.Check(name, tell);
    tell(fmt::format("{}: {}", kWords.at(static_cast<std::size_t>(verdict.kind)), verdict.detail));
    std::cout.flush();
    judged[verdict.kind].insert(name);
  }
}

// A new copy would only set the same rows aside again. Returns how many of the tables have such rows.
std::size_t PointToRejected(Target& target, const std::set<TableName>& differing) {
  std::size_t tables = 0;
  for (const auto& [name, rows] : target.rejects().Tables()) {
    if (!differing.contains(name)) continue;
    ++tables;
    std::cout << fmt::format("{}: {} set aside; fix the target, then run binlogsync rejected --retry\n",
                             Printable(name.ToString()), Plural(rows, "row"));
  }
  return tables;
}

int Verify(const Config& config, const VerifyOptions& options, const std::stop_token& stop) {
  OpenReadBack(config);  // A kind of target that cannot be read says so before the loader is waited for.
  const std::unique_ptr<Target> target = OpenTarget(config);
  verify::LoaderWatch watch(*target, std::chrono::duration<double>(options.timeout), stop);
  const Selection selection = watch.LoadCheckpoint().selection;
  std::set<TableName> names;
  {
    mysql::Connection source = mysql::ConnectPreferring(config.source.address, watch.Applied());
    names = ChooseTables(*target, source, selection, options.patterns);
  }
  std::erase_if(names, [&](const TableName& name) { return !selection.Contains(name); });

  TablesByVerdict judged;
  CheckEach(config, watch, options, names, judged, stop);
  std::set<TableName>& differing = judged[Verdict::Kind::kDiffers];
  if (options.repair && !differing.empty()) {
    RequestResync(*target, differing);
    std::cout << "repairing: the loader copies " << Plural(differing.size(), "table") << " again" << std::endl;
    try {
      watch.AwaitCopies(differing);
      CheckEach(config, watch, options, std::exchange(differing, {}), judged, stop);
    } catch (const verify::CannotTell& cannot) {
      std::cout << "not repaired yet: " << Printable(cannot.reason) << "; the request stays for the loader\n";
    }
  }
  const bool needs_copy = PointToRejected(*target, differing) < differing.size();
  const std::size_t unknown = judged[Verdict::Kind::kCannotTell].size();
  std::cout << fmt::format("{} equal, {} different, {} not known{}\n",
                           Plural(judged[Verdict::Kind::kEqual].size(), "table"), differing.size(), unknown,
                           !needs_copy || options.repair ? "" : "; to repair: binlogsync verify --repair");
  return differing.empty() && unknown == 0 ? kExitDone : kExitFailed;
}

}  // namespace

Verb VerifyVerb() {
  const auto options = std::make_shared<VerifyOptions>();
  return {"verify",
          "Compares the target with the source and names the rows that differ; exit code 1 unless all are equal",
          {{"tables", "Each as table or database.table; * stands for any characters. Default: all", &options->patterns,
            "TABLE", /*is_optional=*/true},
           {"--repair", "Have the loader copy the tables that differ again, then compare them anew", &options->repair},
           {"--limit", "Name at most this many rows of each table; 0 for all. Default: 100", &options->limit, "ROWS"},
           {"--timeout", "Give up on a loader that stands still this long. Default: 30", &options->timeout, "SECONDS"}},
          [options](const Config& config, const std::stop_token& stop) { return Verify(config, *options, stop); }};
}

}  // namespace binlogsync::cli
