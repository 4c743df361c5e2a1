offblas_component(offblas_host
  SOURCES finder.cpp gemm_call.cpp host_blas.cpp library.cpp plain_loops.cpp
  USES offblas_problem offblas_settings)
