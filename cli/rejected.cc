#include <fmt/core.h>

#include <iostream>

#include "cli/verbs.h"
#include "common/model/plural.h"
#include "common/model/random_name.h"
#include "common/service/printable.h"
#include "common/service/retry.h"
#include "loader/rejections.h"

namespace binlogsync::cli {
namespace {

// Only the holder of the loader's lock may write to the tables, so it is done here only if there is no loader.
void Retry(const Config& config, Target& target, const std::stop_token& stop) {
  const std::string request = RandomName();
  target.Put(loader::kRetryRecords, request, "");
  target.Commit(std::nullopt);
  while (target.Load(loader::kRetryRecords).contains(request)) {
    if (target.TryLock()) {
      loader::Tables tables(config, target);
      loader::RetryRejected(tables, target.Load(loader::kRetryRecords));
      target.Commit(std::nullopt);
    } else if (!SleepFor(std::chrono::milliseconds(20), stop)) {
      throw Error(ErrorCode::kSuperseded, "stopped before the loader took the request, which stays");
    }
  }
}

int Rejected(const Config& config, bool retry, const std::stop_token& stop) {
  const std::unique_ptr<Target> target = OpenTarget(config);
  RejectStore& store = target->rejects();
  const std::uint64_t before = store.Count();
  if (retry) Retry(config, *target, stop);
  std::uint64_t count = 0;
  for (const auto& [table, rows] : store.Tables()) {
    for (const RejectedRow& row : store.Load(table)) {
      std::cout << Printable(fmt::format("{}: {} from {}: {}", table.ToString(),
                                         row.key.empty() ? "a row" : "key " + row.key, row.position, row.cause))
                << '\n';
      ++count;
    }
  }
  if (retry) std::cout << Plural(before > count ? before - count : 0, "row") << " applied\n";
  std::cout << fmt::format("{} {} set aside{}\n", Plural(count, "row"), count == 1 ? "is" : "are",
                           count == 0 ? "" : ", whole, in binlogsync.rejected_rows");
  return retry && count > 0 ? kExitFailed : kExitDone;
}

}  // namespace

Verb RejectedVerb() {
  const auto retry = std::make_shared<bool>(false);
  return {"rejected",
          "Lists the rows that the target rejected and that target.reject_limit set aside",
          {{"--retry", "First try them again; exit code 1 if any is left", retry.get()}},
          [retry](const Config& config, const std::stop_token& stop) { return Rejected(config, *retry, stop); }};
}

}  // namespace binlogsync::cli
