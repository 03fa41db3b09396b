# Adds libarchive to `core_libraries`. The shared one loads a dozen others at every start, so it is
# used only if the readers of zip and tar cannot be linked statically.
include(CheckCSourceCompiles)

# Gives the static libarchive and what its zip reader calls, or nothing if they do not link.
function(find_static_libarchive result)
  set(found "")
  foreach(name archive z lzma bz2)
    find_library(${name}_static NAMES lib${name}.a)
    if(NOT ${name}_static)
      return()
    endif()
    list(APPEND found ${${name}_static})
  endforeach()
  list(APPEND found ${zstd_library})
  set(CMAKE_REQUIRED_INCLUDES ${archive_include})
  set(CMAKE_REQUIRED_LIBRARIES ${found} Threads::Threads)
  check_c_source_compiles("
    #define LUTRA_NO_CIPHERS
    #include \"${CMAKE_CURRENT_LIST_DIR}/process/no_ciphers.c\"
    #include <archive.h>
    int main(void) {
        struct archive *reader = archive_read_new();
        return archive_read_support_format_zip(reader) + archive_read_support_format_tar(reader);
    }" archive_links_statically)
  if(archive_links_statically)
    set(${result} ${found} PARENT_SCOPE)
  endif()
endfunction()

find_path(archive_include archive_entry.h)
if(LUTRA_STATIC AND archive_include)
  find_static_libarchive(archive_libraries)
endif()
if(archive_libraries)
  add_compile_definitions(LUTRA_NO_CIPHERS)
else()
  find_library(archive_shared NAMES archive)
  set(archive_libraries ${archive_shared})
endif()
if(NOT archive_libraries OR NOT archive_include)
  message(FATAL_ERROR "Cannot find the library archive and its archive.h; docs/start/install.md names the packages")
endif()
list(APPEND core_libraries ${archive_libraries})
list(APPEND library_includes ${archive_include})
