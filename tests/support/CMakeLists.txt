binlogsync_module(test_support model service postgres GTest::gtest)
target_compile_options(test_support PRIVATE -O0)
