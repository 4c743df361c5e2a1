offblas_component(offblas_heuristics
  SOURCES blocking.cpp copy_series.cpp cost_model.cpp decision.cpp decision_cache.cpp device_choice.cpp
          device_speed.cpp emulation.cpp in_place_plan.cpp missing_device.cpp online_correction.cpp
          pool_decision.cpp product_plan.cpp reason.cpp sharing.cpp split_k.cpp task.cpp tile_plan.cpp value_limits.cpp worker_start.cpp
  USES offblas_kernels offblas_problem offblas_system offblas_tuning_db)
