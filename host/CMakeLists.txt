offblas_component(offblas_host
  SOURCES binding/abi_probe.cpp binding/finder.cpp binding/fork_barrier.cpp binding/library.cpp
          binding/linker_scope.cpp binding/loaded_object.cpp host_blas.cpp level3_call.cpp
          reference/factor_residual.cpp reference/plain_loops.cpp
  USES offblas_problem offblas_system)
