offblas_component(offblas_tuner
  SOURCES benchmark.cpp emulation_search.cpp host_rates.cpp journal.cpp kernel_search.cpp kernel_space.cpp
          pipeline_search.cpp shapes.cpp tuner.cpp
  USES offblas_dispatch offblas_workload)
