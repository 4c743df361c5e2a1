offblas_component(offblas_problem SOURCES parts.cpp problem.cpp)
