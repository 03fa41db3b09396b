cmake_minimum_required(VERSION 3.18)
project(lutra VERSION 0.2.0 LANGUAGES C)

set(LUTRA_SANITIZE "" CACHE STRING "Sanitizers to build with, as for -fsanitize=")
option(LUTRA_WERROR "Treat warnings as errors" OFF)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(_GNU_SOURCE)
add_compile_options(-g -fsigned-char -ffp-contract=off) # so that every processor gives the same results
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wstrict-prototypes)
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

include(src/libraries.cmake)

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS src/core/*.c)
add_library(lutra_core STATIC ${core_sources})
target_include_directories(lutra_core PUBLIC include)
target_include_directories(lutra_core SYSTEM PUBLIC ${library_includes})
target_link_libraries(lutra_core PUBLIC ${core_libraries} Threads::Threads m)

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
target_link_libraries(lutra_bind PUBLIC lutra_core ${edit_libraries} ${lua_libraries} ${CMAKE_DL_LIBS})

if(LUTRA_SANITIZE MATCHES "fuzzer")
  add_executable(fuzz spec/fuzz/harness.c)
  target_link_libraries(fuzz PRIVATE lutra_bind -fsanitize=fuzzer)
endif()

add_executable(lutra src/main.c)
target_link_libraries(lutra PRIVATE lutra_bind)
set_target_properties(lutra PROPERTIES ENABLE_EXPORTS ON) # for C modules that scripts require

# The binary reads the editable Lua from share/lutra beside it. Links make an edit count without
# a rebuild.
set(share ${CMAKE_BINARY_DIR}/share/lutra)
file(MAKE_DIRECTORY ${share})
foreach(folder lua scripts)
  file(RELATIVE_PATH target ${share} ${CMAKE_SOURCE_DIR}/${folder})
  file(CREATE_LINK ${target} ${share}/${folder} SYMBOLIC)
endforeach()

# lutra writes its own man page, so a build for another processor needs one that runs here.
if(NOT CMAKE_CROSSCOMPILING)
  set(LUTRA_HOST_PROGRAM lutra)
endif()
if(LUTRA_HOST_PROGRAM)
  file(GLOB scripts CONFIGURE_DEPENDS scripts/*.lua)
  if(TARGET ${LUTRA_HOST_PROGRAM})
    set(LUTRA_HOST_PROGRAM $<TARGET_FILE:lutra>)
  endif()
  add_custom_command(
    OUTPUT lutra.1
    COMMAND ${CMAKE_COMMAND} -E env LUTRA_PATH= XDG_CONFIG_HOME=${CMAKE_BINARY_DIR}/none
            ${LUTRA_HOST_PROGRAM} ${CMAKE_SOURCE_DIR}/src/man.lua lutra.1
    DEPENDS lutra src/man.lua ${scripts}
    VERBATIM)
  add_custom_target(man ALL DEPENDS lutra.1)
  install(FILES ${CMAKE_BINARY_DIR}/lutra.1 DESTINATION share/man/man1)
endif()

# The binary looks in ../share/lutra, so these places are fixed, and the tree may be moved. The
# library's source is installed for editors, and the manual for `help`.
install(TARGETS lutra DESTINATION bin)
install(DIRECTORY lua scripts DESTINATION share/lutra FILES_MATCHING PATTERN "*.lua")
install(DIRECTORY docs DESTINATION share/lutra)
install(FILES README.md DESTINATION share/lutra)
install(DIRECTORY spec/samples DESTINATION share/lutra/spec)
install(FILES src/completion.bash DESTINATION share/bash-completion/completions RENAME lutra)
if(LUTRA_LICENCES) # a folder with NAME/copyright for each library that is linked in
  file(GLOB licences ${LUTRA_LICENCES}/*/copyright)
  foreach(licence ${licences})
    string(REGEX REPLACE ".*/([^/]+)/copyright$" "\\1" name ${licence})
    install(FILES ${licence} DESTINATION share/lutra/licences RENAME ${name})
  endforeach()
endif()

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_FILE_NAME lutra-${PROJECT_VERSION}-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The lutra developers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "scriptable analyzer of performance traces")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "Reads ftrace, Perfetto, Chrome, LTTng, Ascend, u_trace and SimGrid traces,\nand answers questions in Lua or SQL.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
if(LUTRA_OLD_LIBC)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6 (>= ${LUTRA_OLD_LIBC})")
else()
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
endif()
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "bash-completion, lua-busted")
include(CPack)
