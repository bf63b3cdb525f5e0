binlogsync_test(config_test config test_support)
target_compile_definitions(config_test PRIVATE SOURCE_DIRECTORY="${PROJECT_SOURCE_DIR}")
