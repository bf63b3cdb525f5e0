add_subdirectory(model)
add_subdirectory(service)
add_subdirectory(postgres)
