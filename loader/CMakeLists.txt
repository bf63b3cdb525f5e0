add_subdirectory(batch)
binlogsync_module(loader batch snapshot target staging schema config monitor service)

add_executable(binlog_loader main.cc)
target_link_libraries(binlog_loader PRIVATE loader program)

# The status page is compiled in, as a string literal.
file(READ status_page.html status_page)
file(CONFIGURE OUTPUT status_page.html.inc CONTENT "R\"html(@status_page@)html\"" @ONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS status_page.html)
target_include_directories(loader PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
