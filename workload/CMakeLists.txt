offblas_component(offblas_workload
  SOURCES accuracy.cpp case.cpp operands.cpp probing.cpp spectral_call.cpp
  USES offblas_routines fmt::fmt-header-only)
