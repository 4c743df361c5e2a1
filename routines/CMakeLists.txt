file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
offblas_component(offblas_routines SOURCES ${sources} USES offblas_device_blas)

# The exports include every routine, so a new one needs only its line in their list.
file(GLOB headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} *.hpp)
list(TRANSFORM headers REPLACE "(.+)" "#include \"\\1\"\n")
string(JOIN "" includes ${headers})
offblas_generate(offblas_routines all_routines.inc "${includes}")
target_include_directories(offblas_routines INTERFACE ${CMAKE_CURRENT_BINARY_DIR}/generated)
