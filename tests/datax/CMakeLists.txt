binlogsync_test(datax_test test_support)
binlogsync_needs_programs(datax_test)
target_compile_definitions(datax_test PRIVATE EXAMPLES="${PROJECT_SOURCE_DIR}/config/jobs/"
                                              BINLOGSYNC_PROGRAM="$<TARGET_FILE:binlogsync>")
