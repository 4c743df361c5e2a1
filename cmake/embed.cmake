# Reads `file` into `variable` at configure time, and makes CMake configure again when the file
# changes.
function(offblas_read variable file)
  cmake_path(ABSOLUTE_PATH file)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(READ ${file} content)
  set(${variable} "${content}" PARENT_SCOPE)
endfunction()

# Writes `content` to a generated file `name` on the target's include path. The file is rewritten
# only if the content differs, so configuring again causes no needless rebuild.
function(offblas_generate target name content)
  file(CONFIGURE OUTPUT generated/${name} CONTENT "@content@" @ONLY)
  target_include_directories(${target} PUBLIC ${CMAKE_CURRENT_BINARY_DIR}/generated)
endfunction()

# Generates a file `name` on the target's include path, with an #include line for every header that
# matches the glob `pattern`.
function(offblas_include_all target name pattern)
  file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${pattern})
  list(TRANSFORM headers REPLACE "(.+)" "#include \"\\1\"\n")
  string(JOIN "" includes ${headers})
  offblas_generate(${target} ${name} "${includes}")
endfunction()
