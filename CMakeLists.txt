cmake_minimum_required(VERSION 3.25)
project(offblas VERSION 0.2.0 DESCRIPTION "BLAS on an OpenCL GPU, by preloading" LANGUAGES C CXX)

option(OFFBLAS_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
# Most of a build goes to the headers that a target's files share, so they are compiled in batches.
set(CMAKE_UNITY_BUILD ON CACHE BOOL "Compile the files of a target in batches")
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion
                    -ffunction-sections -fdata-sections)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  add_compile_options(-Wno-restrict)  # g++ 12 sees overlaps inside std::string that are not there.
endif()
add_link_options(LINKER:--gc-sections LINKER:--as-needed)

set(OFFBLAS_SANITIZE "" CACHE STRING "Sanitizers to build with, as address,undefined or thread")
if(OFFBLAS_SANITIZE)
  add_compile_options(-fsanitize=${OFFBLAS_SANITIZE} -fno-sanitize-recover=all -O1 -g1 -w)
  add_link_options(-fsanitize=${OFFBLAS_SANITIZE})
endif()

find_package(Threads REQUIRED)
find_package(OpenCL REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json 3.10 REQUIRED)
find_package(CLI11 REQUIRED)

include(cmake/components.cmake)
include(cmake/embed.cmake)

foreach(folder problem system kernels tuning_db heuristics host offload routines cblas_shim workload
               tuner cli bench python)
  add_subdirectory(${folder})
endforeach()

# These hold the inner loops. In a batch, the compiler's inlining would depend on their neighbours.
set_source_files_properties(
  offload/transport/stream_copy.cpp offload/verify/vector_sums.cpp routines/condensed/secular_equation.cpp
  routines/nonsymmetric_eigen/tile_product.cpp
  TARGET_DIRECTORY offblas_verify offblas_routines PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# The tests link these, and must not get the calls of OpenCL beside them.
set_source_files_properties(offload/worker/program_cache.cpp offload/worker/scoreboard.cpp
  TARGET_DIRECTORY offblas_worker PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# Nothing in these would repay the time that more optimisation takes.
foreach(target offblas_cli offblas_tuner offblas-bench)
  target_compile_options(${target} PRIVATE -O1)
endforeach()

include(cmake/packages.cmake)

if(OFFBLAS_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
