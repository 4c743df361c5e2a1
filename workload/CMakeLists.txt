offblas_component(offblas_workload
  SOURCES accuracy.cpp case.cpp operands.cpp
  USES offblas_problem offblas_settings fmt::fmt-header-only)
