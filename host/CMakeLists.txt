offblas_component(offblas_host
  SOURCES finder.cpp host_blas.cpp level3_call.cpp library.cpp plain_loops.cpp
  USES offblas_problem offblas_settings)
