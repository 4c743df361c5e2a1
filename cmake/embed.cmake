# Reads a source file at configure time, and configures again when it changes.
function(offblas_read variable file)
  cmake_path(ABSOLUTE_PATH file)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(READ ${file} content)
  set(${variable} "${content}" PARENT_SCOPE)
endfunction()

# Gives a target a generated file to include. An unchanged one causes no rebuild.
function(offblas_generate target name content)
  file(CONFIGURE OUTPUT generated/${name} CONTENT "@content@" @ONLY)
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
endfunction()
