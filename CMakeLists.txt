cmake_minimum_required(VERSION 3.18)
project(lutra VERSION 0.1.0 LANGUAGES C)

set(LUTRA_SANITIZE "" CACHE STRING "Sanitizers to build with, as for -fsanitize=")
option(LUTRA_WERROR "Treat warnings as errors" OFF)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(_GNU_SOURCE)
add_compile_options(-g -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wstrict-prototypes)
if(LUTRA_WERROR)
  add_compile_options(-Werror)
endif()
if(LUTRA_SANITIZE)
  add_compile_options(-O1 -fsanitize=${LUTRA_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${LUTRA_SANITIZE})
  add_compile_definitions(LUTRA_SANITIZED)
endif()

if(NOT LUTRA_SANITIZE AND CMAKE_C_COMPILER_ID STREQUAL "GNU")
  option(CMAKE_INTERPROCEDURAL_OPTIMIZATION_RELEASE "The hot paths span several files" ON)
endif()

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_path(XXHASH_INCLUDE xxhash.h REQUIRED)
find_path(SIMDE_INCLUDE simde/x86/sse2.h REQUIRED)
pkg_check_modules(LUA REQUIRED lua5.4)

# Linked statically where that is possible: lutra then starts sooner, and Lua runs faster.
function(find_static result)
  foreach(name ${ARGN})
    find_library(${name}_library NAMES lib${name}.a ${name} HINTS ${LUA_LIBRARY_DIRS} REQUIRED)
    list(APPEND found ${${name}_library})
  endforeach()
  set(${result} ${found} PARENT_SCOPE)
endfunction()
find_static(lua_libraries lua5.4-lpeg lua5.4-cjson lua5.4-filesystem lua5.4)
find_static(edit_libraries edit tinfo bsd)
find_static(core_libraries sqlite3 isal zstd utf8proc)

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS src/core/*.c)
add_library(lutra_core STATIC ${core_sources})
target_include_directories(lutra_core PUBLIC include ${XXHASH_INCLUDE} PRIVATE ${SIMDE_INCLUDE})
target_link_libraries(lutra_core PUBLIC ${core_libraries} Threads::Threads m)

find_program(LUA_PROGRAM NAMES lua5.4 REQUIRED)
file(GLOB_RECURSE library CONFIGURE_DEPENDS lua/lutra/*.lua scripts/*.lua)
add_custom_command(
  OUTPUT embedded.c
  COMMAND ${LUA_PROGRAM} -E ${CMAKE_SOURCE_DIR}/src/embed.lua embedded.c ${CMAKE_SOURCE_DIR} ${library}
  DEPENDS src/embed.lua ${library}
  VERBATIM)

file(GLOB bind_sources CONFIGURE_DEPENDS src/bind/*.c src/process/*.c)
add_library(lutra_bind OBJECT embedded.c ${bind_sources})
target_include_directories(lutra_bind PUBLIC src)
target_compile_definitions(lutra_bind PRIVATE LUTRA_VERSION="${PROJECT_VERSION}")
target_include_directories(lutra_bind SYSTEM PUBLIC ${LUA_INCLUDE_DIRS})
target_link_libraries(lutra_bind PUBLIC lutra_core ${edit_libraries} ${lua_libraries} ${CMAKE_DL_LIBS})

if(LUTRA_SANITIZE MATCHES "fuzzer")
  add_executable(fuzz spec/fuzz/harness.c)
  target_link_libraries(fuzz PRIVATE lutra_bind -fsanitize=fuzzer)
endif()

add_executable(lutra src/main.c)
target_link_libraries(lutra PRIVATE lutra_bind)
set_target_properties(lutra PROPERTIES ENABLE_EXPORTS ON) # for C modules that scripts require

# The binary reads formats, models, layouts and scripts from share/lutra beside it. Links make an edit count
# without a rebuild.
set(share ${CMAKE_BINARY_DIR}/share/lutra)
file(MAKE_DIRECTORY ${share})
foreach(folder lua scripts)
  file(RELATIVE_PATH target ${share} ${CMAKE_SOURCE_DIR}/${folder})
  file(CREATE_LINK ${target} ${share}/${folder} SYMBOLIC)
endforeach()

file(GLOB scripts CONFIGURE_DEPENDS scripts/*.lua)
add_custom_command(
  OUTPUT lutra.1
  COMMAND ${CMAKE_COMMAND} -E env LUTRA_PATH= XDG_CONFIG_HOME=${CMAKE_BINARY_DIR}/none
          $<TARGET_FILE:lutra> ${CMAKE_SOURCE_DIR}/src/man.lua lutra.1
  DEPENDS lutra src/man.lua ${scripts}
  VERBATIM)
add_custom_target(man ALL DEPENDS lutra.1)

# The binary looks in ../share/lutra, so these places are fixed, and the tree may be moved. The
# library's source is installed for editors, and the manual for `help`.
install(TARGETS lutra DESTINATION bin)
install(DIRECTORY lua scripts DESTINATION share/lutra FILES_MATCHING PATTERN "*.lua")
install(DIRECTORY docs DESTINATION share/lutra)
install(FILES README.md DESTINATION share/lutra)
install(FILES spec/samples/demo.ftrace DESTINATION share/lutra/spec/samples)
install(FILES ${CMAKE_BINARY_DIR}/lutra.1 DESTINATION share/man/man1)
install(FILES src/completion.bash DESTINATION share/bash-completion/completions RENAME lutra)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The lutra developers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "scriptable analyzer of performance traces")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "Reads ftrace, Perfetto, LTTng, Ascend, u_trace and SimGrid traces into tables,\nand answers questions in Lua or SQL.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "bash-completion, lua-busted")
include(CPack)
