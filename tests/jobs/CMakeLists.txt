binlogsync_test(jobs_test test_support jobs)
binlogsync_needs_programs(jobs_test)
target_compile_definitions(jobs_test PRIVATE PROGRAM_DIRECTORY="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}"
                                             EXAMPLE_JOBS="${PROJECT_SOURCE_DIR}/config/jobs")
