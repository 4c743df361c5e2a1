offblas_folder(offblas_system . USES offblas_problem ${CMAKE_DL_LIBS} Threads::Threads)
