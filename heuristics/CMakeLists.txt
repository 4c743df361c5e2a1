offblas_component(offblas_heuristics
  SOURCES cost_model.cpp decision.cpp depth_split.cpp device_choice.cpp experience.cpp
          factorisation_plan.cpp in_place_plan.cpp product_plan.cpp quick_calls.cpp sharing.cpp
          tile_plan.cpp value_limits.cpp
  USES offblas_kernels offblas_problem offblas_settings offblas_tuning_db)
