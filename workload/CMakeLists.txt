offblas_folder(offblas_workload . USES offblas_routines fmt::fmt-header-only)
