cmake_minimum_required(VERSION 3.22)
project(binlogsync VERSION 0.2.0 LANGUAGES CXX)

option(BINLOGSYNC_TESTS "Build the tests" ON)
option(BINLOGSYNC_WERROR "Treat compiler warnings as errors" OFF)

# Most compile time goes into library headers, which a unity build reads once for each folder.
option(CMAKE_UNITY_BUILD "Compile each folder as one translation unit" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

include(cmake/Toolchain.cmake)
include(cmake/Sanitizers.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Module.cmake)

add_subdirectory(common)
add_subdirectory(target)
add_subdirectory(snapshot)
add_subdirectory(miner)
add_subdirectory(loader)
add_subdirectory(cli)
add_subdirectory(packaging)

if(BINLOGSYNC_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
