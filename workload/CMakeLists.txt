offblas_component(offblas_workload
  SOURCES accuracy.cpp case.cpp operands.cpp
  USES offblas_host fmt::fmt-header-only)
