find_package(GTest REQUIRED)

# Makes the current folder's .cc files one program in build/tests. Further arguments are what it links.
function(binlogsync_test_program name)
  file(GLOB sources CONFIGURE_DEPENDS *.cc)
  add_executable(${name} ${sources})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  # Optimizing GoogleTest's macros triples the build time and gains nothing.
  target_compile_options(${name} PRIVATE -O0)
  target_link_libraries(${name} PRIVATE ${ARGN})
endfunction()

# The same with GoogleTest's main, as one CTest entry.
function(binlogsync_test name)
  binlogsync_test_program(${name} GTest::gtest_main ${ARGN})
  add_test(NAME ${name} COMMAND ${name})
endfunction()

# For a program that uses support/pipeline.h.
function(binlogsync_needs_programs name)
  foreach(program binlog_miner binlog_loader binlogsync)
    if(TARGET ${program})
      add_dependencies(${name} ${program})
    endif()
  endforeach()
endfunction()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite ${suites})
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
