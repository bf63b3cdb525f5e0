if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

# Designated initializers may leave out members that have a default.
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers)
# GCC 12 reports overlaps inside std::string concatenation that cannot happen (GCC bug 105329).
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)
# Clang spells the name of fmt 9's vformat_to otherwise than GCC, which built the library, so it needs the definition.
add_compile_options("$<$<CXX_COMPILER_ID:Clang>:SHELL:-include fmt/format.h>")
if(CMAKE_UNITY_BUILD)
  # GCC takes each included .cc file for a header that other files might include too.
  add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
endif()
if(BINLOGSYNC_WERROR)
  add_compile_options(-Werror)
endif()
