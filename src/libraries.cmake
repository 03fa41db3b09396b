# Finds what lutra is built with. Gives `library_includes`, `core_libraries`, `edit_libraries`,
# `lua_libraries` and `LUA_PROGRAM`.
option(LUTRA_STATIC "Link each library statically where it has an archive, so that lutra starts sooner" ON)
option(LUTRA_ISAL "Unpack gzip with ISA-L where it is found, and not with the slower zlib" ON)
set(LUTRA_OLD_LIBC "" CACHE STRING "The version of the C library, if it is older than the archives' own")

find_package(Threads REQUIRED)

# find_under_names(RESULT NAME...): a library that systems call by any of these names.
function(find_under_names result)
  set(names ${ARGN})
  if(LUTRA_STATIC)
    list(TRANSFORM ARGN REPLACE "(.+)" "lib\\1.a" OUTPUT_VARIABLE archives)
    list(PREPEND names ${archives})
  endif()
  find_library(${result} NAMES ${names})
endfunction()

# need(LIST HEADER NAME...): adds a library to that list, and its header's folder to the includes.
macro(need list header first_name)
  find_under_names(${first_name}_library ${first_name} ${ARGN})
  find_path(${first_name}_include ${header} PATH_SUFFIXES lua5.4 lua54 lua-5.4 libiberty)
  if(NOT ${first_name}_library OR NOT ${first_name}_include)
    message(FATAL_ERROR "Cannot find the library ${first_name} and its ${header}; docs/start/install.md names the packages")
  endif()
  list(APPEND ${list} ${${first_name}_library})
  list(APPEND library_includes ${${first_name}_include})
endmacro()

find_path(XXHASH_INCLUDE xxhash.h REQUIRED)
find_path(SIMDE_INCLUDE simde/x86/sse2.h REQUIRED)
need(core_libraries sqlite3.h sqlite3)
need(core_libraries zstd.h zstd)
need(core_libraries utf8proc.h utf8proc)
need(core_libraries demangle.h iberty) # src/core/ops/demangle.c keeps its LGPL part out
need(core_libraries lzma.h lzma)
need(core_libraries zlib.h z)

find_path(isal_include isa-l/igzip_lib.h)
if(LUTRA_ISAL AND isal_include)
  need(core_libraries isa-l/igzip_lib.h isal)
  add_compile_definitions(LUTRA_ISAL)
endif()

include(${CMAKE_CURRENT_LIST_DIR}/libarchive.cmake)

# conda's libarchive brings GNU libiconv, whose header then hides the C library's.
find_library(iconv_library NAMES iconv)
if(iconv_library)
  list(APPEND core_libraries ${iconv_library})
endif()

need(edit_libraries histedit.h edit)
if(edit_library MATCHES "\\.a$") # an archive does not name what it needs
  find_under_names(terminal_library tinfo ncursesw ncurses)
  find_under_names(bsd_library bsd)
  list(APPEND edit_libraries ${terminal_library} $<$<BOOL:${bsd_library}>:${bsd_library}>)
endif()

need(lua_libraries lua.h lua5.4 lua-5.4 lua54 lua)
file(STRINGS ${lua5.4_include}/lua.h lua_version REGEX "^#define LUA_VERSION_NUM[ \t]+504")
find_program(LUA_PROGRAM NAMES lua5.4 lua-5.4 lua54 lua REQUIRED)
execute_process(COMMAND ${LUA_PROGRAM} -v OUTPUT_VARIABLE lua_banner)
if(NOT lua_version OR NOT lua_banner MATCHES "Lua 5\\.4")
  message(FATAL_ERROR "lutra needs Lua 5.4, but found ${lua5.4_include}/lua.h and ${LUA_PROGRAM}")
endif()
list(APPEND library_includes ${XXHASH_INCLUDE} ${SIMDE_INCLUDE})

# Debian has LPeg, lua-cjson and lfs as libraries. Elsewhere they are modules that Lua loads.
foreach(module lpeg cjson filesystem)
  find_library(${module}_archive NAMES liblua5.4-${module}.a)
endforeach()
set(module_path "")
if(LUTRA_STATIC AND lpeg_archive AND cjson_archive AND filesystem_archive)
  list(PREPEND lua_libraries ${lpeg_archive} ${cjson_archive} ${filesystem_archive})
  add_compile_definitions(LUTRA_LINKED_MODULES)
else()
  foreach(module lpeg cjson lfs)
    find_library(${module}_module NAMES ${module}.so PATH_SUFFIXES lua/5.4)
    if(NOT ${module}_module)
      message(FATAL_ERROR "Cannot find the module ${module} for Lua 5.4. Older systems have it only for older Luas; "
                          "install it with LuaRocks, or use one of lutra's packages. See docs/start/install.md")
    endif()
    get_filename_component(folder ${${module}_module} DIRECTORY)
    string(APPEND module_path "${folder}/?.so\\073") # a semicolon would end CMake's list
  endforeach()
endif()
add_compile_definitions(LUTRA_MODULE_PATH="${module_path}" $<$<BOOL:${LUTRA_OLD_LIBC}>:LUTRA_OLD_LIBC>)
