offblas_component(offblas_system
  SOURCES control_groups.cpp driver_folders.cpp files.cpp log.cpp machine.cpp ranks.cpp
          report_file.cpp settings.cpp text.cpp thread_state.cpp
  USES offblas_problem ${CMAKE_DL_LIBS} Threads::Threads)
