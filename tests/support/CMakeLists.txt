binlogsync_module(test_support model service postgres mysql_source GTest::gtest ZLIB::ZLIB)
target_compile_options(test_support PRIVATE -O0)
set_source_files_properties(pipeline.cc PROPERTIES COMPILE_DEFINITIONS PROGRAM_DIRECTORY="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
