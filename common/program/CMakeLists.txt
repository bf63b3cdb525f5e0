binlogsync_module(program config postgres service)
target_link_libraries(program PRIVATE CLI11::CLI11)
set_source_files_properties(program.cc PROPERTIES COMPILE_DEFINITIONS BINLOGSYNC_VERSION="${PROJECT_VERSION}")

add_subdirectory(staging)
