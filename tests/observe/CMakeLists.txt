binlogsync_test(observe_test test_support monitor)
binlogsync_needs_programs(observe_test)
target_compile_definitions(observe_test PRIVATE SOURCE_DIRECTORY="${PROJECT_SOURCE_DIR}"
                                                PROGRAM_DIRECTORY="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
