set(BINLOGSYNC_SANITIZE "" CACHE STRING "address (with undefined behaviour), thread, or fuzzer (address with libFuzzer)")

if(BINLOGSYNC_SANITIZE STREQUAL "")
  return()
elseif(BINLOGSYNC_SANITIZE STREQUAL "thread")
  set(sanitizers thread)
elseif(BINLOGSYNC_SANITIZE STREQUAL "address")
  set(sanitizers address,undefined,float-cast-overflow)
elseif(BINLOGSYNC_SANITIZE STREQUAL "fuzzer")
  set(sanitizers address,undefined,float-cast-overflow,fuzzer-no-link)
else()
  message(FATAL_ERROR "BINLOGSYNC_SANITIZE is '${BINLOGSYNC_SANITIZE}'; use address, thread or fuzzer")
endif()

add_compile_options(-fsanitize=${sanitizers} -fno-sanitize-recover=all -fno-omit-frame-pointer -g1)
add_link_options(-fsanitize=${sanitizers})
# An index past the size of a string or vector often stays inside its allocation, where no sanitizer sees it.
add_compile_definitions(_GLIBCXX_ASSERTIONS)
