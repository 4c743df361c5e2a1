add_library(offblas_shim OBJECT binding.cpp blastrampoline.cpp copy_exports.cpp counted_call.cpp dispatch.cpp
                                exports.cpp imports.cpp process.cpp stubs.cpp)

# The preprocessor cannot change the case of a name.
offblas_read(list routine_list.hpp)
string(REGEX MATCHALL "IN_[SDCZ]+\\(X, [a-z0-9_]+" entries "${list}")
list(TRANSFORM entries REPLACE ".* " "")
list(REMOVE_DUPLICATES entries)
set(defines "")
foreach(entry ${entries})
  foreach(name s${entry} d${entry} c${entry} z${entry})
    string(TOUPPER ${name} upper)
    string(APPEND defines "#define OFFBLAS_UPPER_${name} ${upper}\n")
  endforeach()
endforeach()
offblas_generate(offblas_shim upper_case_names.inc "${defines}")
target_include_directories(offblas_shim INTERFACE ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_link_libraries(offblas_shim PUBLIC offblas_dispatch offblas_routines)

function(offblas_blas_library target folder)
  add_library(${target} SHARED ${ARGN})
  target_link_libraries(${target} PRIVATE offblas_shim)
  if(NOT OFFBLAS_SANITIZE)  # A private C++ runtime loads under any program.
    target_link_options(${target} PRIVATE -static-libstdc++)
  endif()
  # nodelete keeps our threads' code mapped.
  target_link_options(${target} PRIVATE LINKER:-z,nodelete
                      LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  set_target_properties(${target} PROPERTIES LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  add_dependencies(${target} offblas-worker offblas-warm-up)
  offblas_product(${target} ${folder})
endfunction()

offblas_blas_library(offblas lib adoption.cpp lapack_exports.cpp python_exports.cpp steady_signs.cpp
                     thread_exports.cpp timed_exports.cpp)
add_library(offblas::offblas ALIAS offblas)
target_include_directories(offblas INTERFACE $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include/offblas>
                                             $<INSTALL_INTERFACE:include/offblas>)
configure_file(cblas.h ${PROJECT_BINARY_DIR}/include/offblas/cblas.h COPYONLY)
install(FILES cblas.h DESTINATION include/offblas)

# A wheel cannot hold links, so it has the library under its plain name alone.
if(SKBUILD)
  return()
endif()
set_target_properties(offblas PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)

# The stand-in for the system's BLAS. In a folder of its own, it is used only when asked for.
offblas_blas_library(offblas_as_blas lib/offblas reference_extras.cpp)
set_target_properties(offblas_as_blas PROPERTIES OUTPUT_NAME blas SOVERSION 3)
# As with Debian's own libblas.so.3, all the rest of OpenBLAS is then found through it.
# Fedora's threaded builds come first, as they do at run time.
find_library(OPENBLAS_LIBRARY NAMES openblasp openblaso openblas REQUIRED)
target_link_options(offblas_as_blas PRIVATE LINKER:--push-state,--no-as-needed,${OPENBLAS_LIBRARY},--pop-state)
foreach(name libcblas.so libcblas.so.3)
  set(link ${PROJECT_BINARY_DIR}/lib/offblas/${name})
  add_custom_command(TARGET offblas_as_blas POST_BUILD
                     COMMAND ${CMAKE_COMMAND} -E create_symlink libblas.so.3 ${link})
  install(FILES ${link} DESTINATION lib/offblas)
endforeach()
