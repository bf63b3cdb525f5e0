binlogsync_test_program(cases_test GTest::gtest_main test_support)
binlogsync_needs_programs(cases_test)
target_compile_definitions(cases_test PRIVATE CASE_DIRECTORY="${CMAKE_CURRENT_SOURCE_DIR}/sql")

foreach(flavour mysql5_7 mysql8_0 mysql8_4 mysql9 mariadb into)
  add_test(NAME cases_${flavour} COMMAND cases_test --gtest_brief=1 --gtest_filter=*/${flavour}_*)
  set_tests_properties(cases_${flavour} PROPERTIES SKIP_REGULAR_EXPRESSION "PASSED  . 0 tests..\\[  SKIPPED . [0-9]+ tests..$")
  # Connector/C would read the system's certificates for each connection, though it verifies nothing here.
  set_tests_properties(cases_${flavour} PROPERTIES ENVIRONMENT SSL_CERT_FILE=/dev/null)
endforeach()
add_test(NAME oracle_test COMMAND cases_test --gtest_filter=Oracle.*)
