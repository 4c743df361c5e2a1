offblas_component(offblas_tuner
  SOURCES host_rates.cpp journal.cpp kernel_search.cpp kernel_space.cpp pipeline_search.cpp rig.cpp
          shapes.cpp tuner.cpp
  USES offblas_client offblas_workload)
