add_subdirectory(model)
add_subdirectory(service)
add_subdirectory(postgres)
add_subdirectory(mysql)
