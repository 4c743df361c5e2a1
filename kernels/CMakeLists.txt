offblas_component(offblas_kernels
  SOURCES emulation/int8_kernel.cpp emulation/moduli.cpp parameters.cpp source.cpp
  USES offblas_problem fmt::fmt-header-only)

file(GLOB_RECURSE programs CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cl)
foreach(file ${programs})
  offblas_read(source ${file})
  offblas_generate(offblas_kernels ${file}.inc "R\"opencl(${source})opencl\"")
endforeach()
