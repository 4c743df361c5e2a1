find_package(GTest REQUIRED)
include(GoogleTest)

file(GLOB sources CONFIGURE_DEPENDS */*.cpp)
add_executable(offblas_tests ${sources})
target_link_libraries(offblas_tests PRIVATE offblas_tuner offblas_worker GTest::gmock GTest::gtest_main)
# support/simulated_time.cpp replaces these for the libraries that the tests load.
target_link_options(offblas_tests PRIVATE LINKER:--export-dynamic-symbol=clock_gettime,--export-dynamic-symbol=usleep)
file(COPY tuning_db/format-1 DESTINATION .)
add_dependencies(offblas_tests offblas offblas_as_blas offblas_cli offblas-bench matmul fault_layer
                               icd2_driver)

add_library(fault_layer MODULE faults/layer/element_fault.cpp faults/layer/entry.cpp
                               faults/layer/fault_layer.cpp)
target_include_directories(fault_layer PRIVATE ${PROJECT_SOURCE_DIR} ${OpenCL_INCLUDE_DIRS})
set_target_properties(fault_layer PROPERTIES UNITY_BUILD OFF)
add_library(icd2_driver MODULE faults/layer/icd2_driver.cpp)
target_include_directories(icd2_driver PRIVATE ${OpenCL_INCLUDE_DIRS})

# Only the reference's loops gain from optimisation; the rest would just compile slowly.
target_compile_options(offblas_tests PRIVATE -O0)
set_source_files_properties(support/compared_trial.cpp kernels/emulation_test.cpp support/dense_algebra.cpp support/matrix.cpp
                            support/jacobi.cpp support/solver_trial.cpp support/pivoting_trial.cpp support/schur_trial.cpp
                            routines/numerics_test.cpp routines/tall_design_test.cpp faults/check_test.cpp
                            faults/element_fault_test.cpp support/resident.cpp PROPERTIES COMPILE_OPTIONS -O2)
# In a batch of files, a helper would hide a name of the product from other tests, so helpers take
# names of their own.

# Tests with the label "long" run only under scripts/test --all. Most are further precisions of a slow
# test. What is left still has real and complex numbers, and single and double precision.
set(long_tests
    Guest.DescriptorsAndMemoryStayFlatOver100000Calls
    RandomChanges.NeverGiveAStaleResultIn100000Steps
    Solvers.LargeMatricesGoThroughADevicesOwnKernelsInParts)
foreach(test *.HardMatricesAre* *.EveryJobIsRight* *.EveryDriverIsRight* *.EveryShippedPortableOne*
             CooperativeKernel.* OneWrongElement.*Rings MklNames.TheHostFinishes*
             Pivoting.HardMatrices* Nonsymmetric.EverySpelling*
             ResidentRoutines.* OneWrongElement.*ResidentCopy)
  list(APPEND long_tests ${test}/s ${test}/z)
endforeach()
foreach(test *.PortableOnesAreCleanUnderOclgrind OneWrongElement.*InDirectMode)
  list(APPEND long_tests ${test}/s ${test}/c ${test}/z)
endforeach()
list(JOIN long_tests : long_tests)
gtest_discover_tests(offblas_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES TEST_FILTER -${long_tests}
                     PROPERTIES TIMEOUT 600)
gtest_discover_tests(offblas_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES TEST_FILTER ${long_tests}
                     PROPERTIES TIMEOUT 1800 LABELS long)

add_test(NAME Numerics.Thoroughly COMMAND offblas_tests --gtest_filter=Numerics.*)
set_tests_properties(Numerics.Thoroughly PROPERTIES ENVIRONMENT THOROUGH=1 TIMEOUT 3600 LABELS long)

# These call OpenCL themselves. The others must be free of it, to see that the library is.
add_executable(offblas_direct_tests kernels/direct/cells_test.cpp kernels/direct/quick_guard_test.cpp
                                    kernels/direct/soft_double_test.cpp)
target_link_libraries(offblas_direct_tests PRIVATE offblas_worker GTest::gtest_main)
gtest_discover_tests(offblas_direct_tests DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 600)

add_executable(print_program kernels/direct/print_program.cpp)
target_link_libraries(print_program PRIVATE offblas_worker)

# The scripts below compile these. This target only tells the linter how.
add_library(outside_programs OBJECT EXCLUDE_FROM_ALL outside/linked.c outside/work_gsl.c
                                                     outside/work_lapacke.c ../examples/product.c)
target_include_directories(outside_programs PRIVATE ${PROJECT_SOURCE_DIR}/cblas_shim)
set_target_properties(outside_programs PROPERTIES UNITY_BUILD OFF)

# Other people's programs, run from their packages. A test is skipped if its package is missing.
# Each takes the `label` that is set: none for those that scripts/test always runs.
function(outside_test name script)
  add_test(NAME ${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/outside/${script} ${PROJECT_BINARY_DIR} ${ARGN})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 900 LABELS "${label}")
endfunction()

function(testers_on_device precision)
  outside_test(Netlib.OnDevice/${precision} netlib.sh device ${precision} "0 3 65")
  outside_test(Lapack.OnDevice/${precision} lapack.sh ${precision} "0 18" "GE|PO|QR|LQ|LS|TR|SY|HE|QP|QT")
  outside_test(Lapack.EigenvaluesOnDevice/${precision} lapack_eigen.sh ${precision} "0 18")
endfunction()

set(label "")
outside_test(Netlib.Preloaded netlib.sh preloaded)
outside_test(Netlib.Replacing netlib.sh replacing)
testers_on_device(d)
outside_test(Netlib.Emulated netlib.sh device d "0 3 17")
outside_test(Linking.InPlaceOfCblas linking.sh)
outside_test(Configuring.BesideHalfAnMpi configure.sh)
outside_test(Client.Gsl clients.sh gsl)
outside_test(Client.Lapacke clients.sh lapacke)
outside_test(Manual.Links links.sh)

set(label long)
foreach(precision s c z)
  testers_on_device(${precision})
endforeach()
# At the shipped order 5, the host's own dgees fails or passes by the last digits of a matrix near
# overflow, and the device computes those digits when the tester makes the matrix.
foreach(precision s d c z)
  outside_test(Lapack.AllNonsymmetricOnDevice/${precision} lapack_eigen.sh ${precision} "0 1 2 3 6 10 50"
               "nep ed ec")
endforeach()
outside_test(Lapack.GeneralisedOnDeviceInBlocks lapack_eigen.sh d "0 70" sg)
outside_test(Lapack.Emulated lapack.sh z "0 5" "GE|PO|QR|LQ|LS|TR")
set_tests_properties(Netlib.Emulated Lapack.Emulated PROPERTIES ENVIRONMENT OFFBLAS_FP64=emulated)

# Those of scripts/test --clients, which CI runs.
set(label clients)
# At this order a factorisation has seven blocks, and the device merges the vectors of two halves.
# Given a single size, the SVD tester passes its drivers nothing that the device takes.
outside_test(Lapack.OnDeviceInBlocks lapack.sh d "0 100" "GE|PO|QR|LQ|LS|TR")
# At this order the pivoting routines have three panels.
outside_test(Lapack.PivotingOnDeviceInBlocks lapack.sh d "0 130" "SY|QP|QT")
outside_test(Client.RStatistics statistics.sh)
outside_test(Lapack.EigenvaluesOnDeviceInBlocks lapack_eigen.sh d "0 100")
outside_test(Lapack.NonsymmetricOnDevice/d lapack_eigen.sh d "0 50" "nep ed")
outside_test(Compiling.ForAmd compilers.sh amd)
outside_test(Compiling.ForIntel compilers.sh intel)
outside_test(Figures.Plots plots.sh)
outside_test(Client.R clients.sh r)
outside_test(Client.ROnTheStandIn clients.sh r-stand-in)
outside_test(Client.Julia clients.sh julia)
outside_test(Client.Octave clients.sh octave)
outside_test(Client.Dask dask.sh)
foreach(language python r octave julia)
  outside_test(Manual.WhatGains/${language} gains.sh ${language})
endforeach()
foreach(example notebook r c)
  outside_test(Manual.Example/${example} examples.sh ${example})
endforeach()
foreach(program pblas lu hpl matmul)
  outside_test(Mpi.OnTwoDevices/${program} mpi.sh openmpi ${program} d quick)
endforeach()
outside_test(Mpi.OnTwoDevices/mpich mpi.sh mpich copies)
set(Debian /usr/bin/python3)
set(Wheels ${PROJECT_BINARY_DIR}/venv/bin/python)
foreach(python Debian Wheels)
  outside_test(Client.Python${python} clients.sh ${${python}})
  outside_test(Client.Python${python}Package python_package.sh ${${python}})
  outside_test(Client.Python${python}Profile profile.sh ${${python}})
  outside_test(Client.Python${python}Suites python_suites.sh ${${python}})
endforeach()
