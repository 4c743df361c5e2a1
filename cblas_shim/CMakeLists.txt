# The exported BLAS names and their symbol binding, which liboffblas.so and libblas.so.3 share.
add_library(offblas_shim OBJECT binding.cpp blastrampoline.cpp brief_calls.cpp constant_exports.cpp
                                copy_exports.cpp counted_call.cpp dispatch.cpp exports.cpp imports.cpp
                                process.cpp serial_shares.cpp stubs.cpp vector_calls.cpp)

# MKL also spells routines in upper case (DGEMM), and the preprocessor cannot change a name's case.
# So generate a macro OFFBLAS_UPPER_<name> for each routine in routine_list.hpp.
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

# Builds a shared BLAS library in `folder` from offblas_shim and the further source files given.
function(offblas_blas_library target folder)
  add_library(${target} SHARED ${ARGN})
  target_link_libraries(${target} PRIVATE offblas_shim)
  # Link the C++ runtime statically, so that the library loads whichever libstdc++ the program has.
  if(NOT OFFBLAS_SANITIZE)
    target_link_options(${target} PRIVATE -static-libstdc++)
  endif()
  # nodelete stops dlclose from unmapping the library while its background threads still run.
  target_link_options(${target} PRIVATE LINKER:-z,nodelete
                      LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  set_target_properties(${target} PROPERTIES LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  add_dependencies(${target} offblas-worker offblas-warm-up)
  offblas_product(${target} ${folder})
endfunction()

offblas_blas_library(offblas lib lapack_exports.cpp linpack_exports.cpp python_exports.cpp
                                  thread_exports.cpp timed_exports.cpp)
add_library(offblas::offblas ALIAS offblas)
target_include_directories(offblas INTERFACE $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include/offblas>
                                             $<INSTALL_INTERFACE:include/offblas>)
foreach(header cblas.h offblas.h)
  configure_file(${header} ${PROJECT_BINARY_DIR}/include/offblas/${header} COPYONLY)
  install(FILES ${header} DESTINATION include/offblas)
endforeach()

# A Python wheel (SKBUILD) cannot hold symbolic links, so it gets only an unversioned liboffblas.so.
if(SKBUILD)
  return()
endif()
set_target_properties(offblas PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)

# A drop-in replacement for the system's libblas.so.3. It is installed in lib/offblas, off the
# default library path, so programs load it only when the user asks for it.
offblas_blas_library(offblas_as_blas lib/offblas reference_extras.cpp)
set_target_properties(offblas_as_blas PROPERTIES OUTPUT_NAME blas SOVERSION 3)
# Make the replacement depend on OpenBLAS, as Debian's own libblas.so.3 does, so that programs find
# OpenBLAS's other symbols through it. Fedora's multithreaded builds (openblasp, openblaso) are
# preferred, as in the search for a host BLAS at run time.
find_library(OPENBLAS_LIBRARY NAMES openblasp openblaso openblas REQUIRED)
target_link_options(offblas_as_blas PRIVATE LINKER:--push-state,--no-as-needed,${OPENBLAS_LIBRARY},--pop-state)
foreach(name libcblas.so libcblas.so.3)
  set(link ${PROJECT_BINARY_DIR}/lib/offblas/${name})
  add_custom_command(TARGET offblas_as_blas POST_BUILD
                     COMMAND ${CMAKE_COMMAND} -E create_symlink libblas.so.3 ${link})
  install(FILES ${link} DESTINATION lib/offblas)
endforeach()
