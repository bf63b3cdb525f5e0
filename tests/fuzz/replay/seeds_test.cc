// With BINLOGSYNC_FUZZ_SEEDS set to a folder, this takes seeds from every installed source and leaves them there.

#include "tests/fuzz/replay/seeds.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>

#include "tests/fuzz/targets.h"

namespace binlogsync::fuzz {
namespace {

void SaveSeeds(const Seeds& seeds, const std::filesystem::path& folder) {
  for (const auto& [target, inputs] : seeds) {
    std::filesystem::create_directories(folder / target);
    std::size_t number = 0;
    for (const std::string& input : inputs) test::WriteFile(folder / target / std::to_string(++number), input);
  }
}

// A target that refuses its seeds would have the fuzzer spend its time at the first check.
TEST(Seeds, PassThroughTheirTargets) {
  const char* const folder = std::getenv("BINLOGSYNC_FUZZ_SEEDS");
  Seeds seeds;
  AddWrittenSeeds(seeds);
  for (const test::Flavour flavour : test::kFlavours) {
    const bool is_wanted =
        folder != nullptr || flavour == test::Flavour::kMariaDb || flavour == test::Flavour::kMySql84;
    if (is_wanted && test::IsInstalled(flavour)) AddLoggedSeeds(flavour, seeds);
  }
  if (folder != nullptr) SaveSeeds(seeds, folder);

  for (const Target& target : kTargets) {
    if (target.name == "json" && !test::IsInstalled(test::Flavour::kMySql84)) continue;
    const std::set<std::string>& inputs = seeds[std::string(target.name)];
    const auto accepted = std::ranges::count_if(inputs, [&](const std::string& seed) { return target.Accepts(seed); });
    std::cout << target.name << ": " << accepted << " of " << inputs.size() << " seeds are accepted\n";
    EXPECT_GT(accepted, inputs.size() / 3) << target.name;
  }
}

}  // namespace
}  // namespace binlogsync::fuzz
