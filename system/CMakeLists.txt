offblas_folder(offblas_system .
  USES offblas_problem fmt::fmt-header-only ${CMAKE_DL_LIBS} Threads::Threads)
