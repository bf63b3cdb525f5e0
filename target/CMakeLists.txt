binlogsync_module(target model text)
add_subdirectory(postgres)
