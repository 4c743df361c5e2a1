file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(offblas-bench ${sources})
target_link_libraries(offblas-bench PRIVATE offblas_dispatch offblas_worker offblas_workload CLI11::CLI11)
set_target_properties(offblas-bench PROPERTIES SKIP_BUILD_RPATH ON)
offblas_product(offblas-bench lib/offblas)

# The wheel needs none of the programs below.
if(SKBUILD)
  return()
endif()

# Ordinary BLAS programs, built against the system's OpenBLAS and never installed.
find_path(CBLAS_INCLUDE_DIR cblas.h PATH_SUFFIXES openblas REQUIRED)
add_executable(matmul matmul.c)
target_include_directories(matmul SYSTEM PRIVATE ${CBLAS_INCLUDE_DIR})
target_link_libraries(matmul PRIVATE ${OPENBLAS_LIBRARY} m)
add_executable(symmetric_solve symmetric_solve.c)
target_link_libraries(symmetric_solve PRIVATE ${OPENBLAS_LIBRARY} m)

# FindMPI stops the build if it finds a wrapper whose headers are not installed.
execute_process(COMMAND mpicc -E -include mpi.h -x c /dev/null RESULT_VARIABLE mpi_failure
                OUTPUT_QUIET ERROR_QUIET)
if(NOT mpi_failure)
  find_package(MPI QUIET COMPONENTS C)
endif()
if(MPI_C_FOUND)
  add_executable(mpi_matmul mpi_matmul.c)
  target_include_directories(mpi_matmul SYSTEM PRIVATE ${CBLAS_INCLUDE_DIR})
  target_link_libraries(mpi_matmul PRIVATE ${OPENBLAS_LIBRARY} MPI::MPI_C m)
endif()
