offblas_folder(offblas_routines . USES offblas_device_blas)

# The exports include every routine, so a new one needs only its line in their list.
offblas_include_all(offblas_routines all_routines.inc *.hpp)
