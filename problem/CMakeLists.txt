offblas_component(offblas_problem SOURCES magnitudes.cpp parts.cpp problem.cpp work.cpp)
