find_package(GTest REQUIRED)
include(GoogleTest)

file(GLOB sources CONFIGURE_DEPENDS */*.cpp)
add_executable(offblas_tests ${sources})
target_link_libraries(offblas_tests PRIVATE offblas_client offblas_worker GTest::gmock GTest::gtest_main)
add_dependencies(offblas_tests offblas offblas_cli offblas-bench matmul)

# Only the reference's loops gain from optimisation; the rest would just compile slowly.
list(FILTER sources EXCLUDE REGEX support/matrix.cpp)
set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS -O0)

gtest_discover_tests(offblas_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES PROPERTIES TIMEOUT 600)
