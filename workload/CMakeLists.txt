offblas_component(offblas_workload
  SOURCES accuracy.cpp case.cpp operands.cpp
  USES offblas_routines fmt::fmt-header-only)
