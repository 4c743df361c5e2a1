offblas_component(offblas_problem SOURCES problem.cpp)
