offblas_folder(offblas_tuner . USES offblas_dispatch offblas_workload)
