offblas_folder(offblas_host . USES offblas_problem offblas_system)
