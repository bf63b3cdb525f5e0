binlogsync_test(gpfdist_test test_support)
binlogsync_needs_programs(gpfdist_test)
target_compile_definitions(gpfdist_test PRIVATE BINLOGSYNC="$<TARGET_FILE:binlogsync>")
