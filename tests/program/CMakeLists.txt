add_subdirectory(probe)

binlogsync_test(program_test program test_support)
add_dependencies(program_test probe)
target_compile_definitions(program_test PRIVATE PROBE="$<TARGET_FILE:probe>")
