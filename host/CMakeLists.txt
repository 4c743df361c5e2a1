offblas_component(offblas_host
  SOURCES factor_residual.cpp factorisation.cpp finder.cpp fork_barrier.cpp host_blas.cpp
          inversion.cpp lapack.cpp level3_call.cpp library.cpp plain_loops.cpp
  USES offblas_problem offblas_settings)
