// libFuzzer's way in. Run as `fuzzer --target=NAME [libFuzzer's arguments]`.

#include <fmt/core.h>

#include <cstdlib>
#include <span>

#include "common/service/log.h"
#include "tests/fuzz/targets.h"

namespace {

const binlogsync::fuzz::Target* chosen = nullptr;

}  // namespace

// One input frees far less than this, and with the default most time goes into page faults.
extern "C" const char* __asan_default_options() {
  return "quarantine_size_mb=32:allocator_release_to_os_interval_ms=-1";
}

extern "C" const char* __ubsan_default_options() { return "print_stacktrace=1"; }

extern "C" int LLVMFuzzerInitialize(int* count, char*** words) {
  for (const std::string_view word : std::span(*words, *count)) {
    for (const binlogsync::fuzz::Target& target : binlogsync::fuzz::kTargets) {
      if (word == fmt::format("--target={}", target.name)) chosen = &target;
    }
  }
  if (chosen == nullptr) {
    fmt::print(stderr, "give one of:\n");
    for (const auto& target : binlogsync::fuzz::kTargets) fmt::print(stderr, "  --target={}\n", target.name);
    std::exit(2);
  }
  binlogsync::log::SetLevel(binlogsync::log::Level::kError);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  chosen->Accepts({reinterpret_cast<const char*>(data), size});
  return 0;
}
