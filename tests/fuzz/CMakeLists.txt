binlogsync_module(fuzz_targets binlog config datax gpfdist jobs schema target_postgres)
target_sources(fuzz_targets PRIVATE ../schema/tracker.cc)
target_link_libraries(fuzz_targets PRIVATE PkgConfig::lz4 PkgConfig::xxhash PkgConfig::zstd ZLIB::ZLIB)
if(NOT BINLOGSYNC_SANITIZE STREQUAL "fuzzer")
  target_compile_options(fuzz_targets PRIVATE -O0)
endif()

add_subdirectory(fuzzer)
add_subdirectory(replay)
