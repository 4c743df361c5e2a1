offblas_component(offblas_kernels
  SOURCES parameters.cpp source.cpp
  USES offblas_problem fmt::fmt-header-only)

foreach(file cells.cl cholesky.cl columns.cl combine.cl common.cl gather.cl lu.cl lu_team.cl
             matrix_unit.cl multiply_matrix_unit.cl multiply_pieces.cl multiply_portable.cl
             numbers.cl pack.cl qr.cl stage_ring.cl triangle.cl)
  offblas_read(source ${file})
  offblas_generate(offblas_kernels ${file}.inc "R\"opencl(${source})opencl\"")
endforeach()
