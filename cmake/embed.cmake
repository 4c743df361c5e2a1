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
  target_include_directories(${target} PUBLIC ${CMAKE_CURRENT_BINARY_DIR}/generated)
endfunction()

# Gives a target a generated file that includes all the headers that match a pattern.
function(offblas_include_all target name pattern)
  file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${pattern})
  list(TRANSFORM headers REPLACE "(.+)" "#include \"\\1\"\n")
  string(JOIN "" includes ${headers})
  offblas_generate(${target} ${name} "${includes}")
endfunction()
