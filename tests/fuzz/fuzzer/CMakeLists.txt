if(BINLOGSYNC_SANITIZE STREQUAL "fuzzer")
  binlogsync_test_program(fuzzer fuzz_targets)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
else()
  # Without libFuzzer it has no main, but is still compiled and linted.
  add_library(fuzzer OBJECT entry.cc)
  target_link_libraries(fuzzer PRIVATE fuzz_targets)
endif()
