binlogsync_test(fuzz_test fuzz_targets test_generate test_support PkgConfig::xxhash)
target_compile_definitions(fuzz_test PRIVATE SOURCE_DIRECTORY="${PROJECT_SOURCE_DIR}")
