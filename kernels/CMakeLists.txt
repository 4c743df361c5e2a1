# Embeds the text of each OpenCL file as a C++ string constant in the namespace `opencl`. For
# example, lapack/copy.cl becomes opencl::lapack_copy.
file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cl)
foreach(file ${files})
  offblas_read(source ${file})
  string(REGEX REPLACE "\\.cl$" "" name ${file})
  string(MAKE_C_IDENTIFIER ${name} name)
  string(APPEND declarations "extern const char* const ${name};\n")
  string(APPEND definitions "const char* const opencl::${name} = R\"opencl(${source})opencl\";\n")
endforeach()

offblas_component(offblas_kernels
  SOURCES emulation/int8_kernel.cpp emulation/moduli.cpp parameters.cpp source.cpp
  USES offblas_problem fmt::fmt-header-only)
offblas_generate(offblas_kernels opencl_declarations.inc "${declarations}")
offblas_generate(offblas_kernels opencl_definitions.inc "${definitions}")
