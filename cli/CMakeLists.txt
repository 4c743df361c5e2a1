add_executable(offblas_cli child.cpp db.cpp devices.cpp doctor.cpp explain.cpp main.cpp progress.cpp
                           report.cpp run.cpp summary.cpp tune.cpp workers.cpp)
target_link_libraries(offblas_cli PRIVATE offblas_tuner CLI11::CLI11)
set_target_properties(offblas_cli PROPERTIES OUTPUT_NAME offblas)
offblas_product(offblas_cli bin)
