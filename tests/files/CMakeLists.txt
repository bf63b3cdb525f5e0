binlogsync_test(files_test test_support Boost::json)
binlogsync_needs_programs(files_test)
target_compile_definitions(files_test PRIVATE CASE_DIRECTORY="${PROJECT_SOURCE_DIR}/tests/cases/sql"
                                              BINLOGSYNC_PROGRAM="$<TARGET_FILE:binlogsync>")
