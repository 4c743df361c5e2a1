offblas_component(offblas_host
  SOURCES abi_probe.cpp factor_residual.cpp factorisation.cpp finder.cpp fork_barrier.cpp host_blas.cpp
          inversion.cpp lapack.cpp level3_call.cpp library.cpp linker_scope.cpp loaded_object.cpp
          plain_loops.cpp
  USES offblas_problem offblas_settings)
