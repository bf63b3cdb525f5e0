binlogsync_module(test_generate model)
target_compile_options(test_generate PRIVATE -O0)
