binlogsync_test_program(shop_demo test_support)
binlogsync_needs_programs(shop_demo)
add_test(NAME demo COMMAND shop_demo)
