offblas_component(offblas_settings
  SOURCES files.cpp log.cpp machine.cpp ranks.cpp settings.cpp
  USES ${CMAKE_DL_LIBS} Threads::Threads)
