binlogsync_test_program(faults_test GTest::gtest_main test_support snapshot PkgConfig::xxhash)
binlogsync_needs_programs(faults_test)
target_compile_definitions(faults_test PRIVATE RELEASE_DIRECTORY="${CMAKE_CURRENT_SOURCE_DIR}/format1")

# Much of their time is waiting, so they run side by side.
add_test(NAME faults_kills COMMAND faults_test --gtest_filter=Kills.*)
add_test(NAME faults_network COMMAND faults_test --gtest_filter=Network.*:Deadlines.*)
add_test(NAME faults_state COMMAND faults_test --gtest_filter=-Kills.*:Network.*:Deadlines.*)
