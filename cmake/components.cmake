# Defines the static library `name` from SOURCES. USES lists the targets that it depends on.
function(offblas_component name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
  add_library(${name} STATIC ${arg_SOURCES})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} PUBLIC ${arg_USES})
endfunction()

# Defines the static library `name` from all .cpp files in and below `folder`, except a program's
# main.cpp. Further arguments, such as USES, go to offblas_component.
function(offblas_folder name folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "main\\.cpp$")
  offblas_component(${name} SOURCES ${sources} ${ARGN})
endfunction()

# Places an executable or shared library in the same relative `folder` of the build tree and of the
# installation prefix. offblas's binaries find each other by relative paths, so either tree can be
# moved.
function(offblas_product target folder)
  set_target_properties(${target} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
  install(TARGETS ${target} EXPORT ${target}
          RUNTIME DESTINATION ${folder} LIBRARY DESTINATION ${folder})
endfunction()
