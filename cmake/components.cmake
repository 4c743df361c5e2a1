# One source folder as a static library that names what it uses.
function(offblas_component name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
  add_library(${name} STATIC ${arg_SOURCES})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} PUBLIC ${arg_USES})
endfunction()

# The same for all the sources in and below a folder, but for a program's main.cpp.
function(offblas_folder name folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "main\\.cpp$")
  offblas_component(${name} SOURCES ${sources} ${ARGN})
endfunction()

# Puts a product in the same folder of the build tree and of the prefix. The products find each
# other by relative paths, so both trees work wherever they are moved.
function(offblas_product target folder)
  set_target_properties(${target} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
  install(TARGETS ${target} EXPORT ${target}
          RUNTIME DESTINATION ${folder} LIBRARY DESTINATION ${folder})
endfunction()
