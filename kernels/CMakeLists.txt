offblas_component(offblas_kernels
  SOURCES parameters.cpp source.cpp
  USES offblas_problem fmt::fmt-header-only)

foreach(file combine.cl common.cl gather.cl multiply_matrix_unit.cl multiply_portable.cl pack.cl
             triangle.cl)
  offblas_read(source ${file})
  offblas_generate(offblas_kernels ${file}.inc "R\"opencl(${source})opencl\"")
endforeach()
