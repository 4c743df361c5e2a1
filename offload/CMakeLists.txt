offblas_component(offblas_protocol
  SOURCES protocol/doorbell.cpp protocol/footprint.cpp protocol/mapping.cpp
  USES offblas_heuristics)

# Any change to the shared structures changes the protocol's name.
set(protocol ${PROJECT_VERSION})
foreach(header protocol/channel protocol/commands protocol/doorbell protocol/timeline
               ../heuristics/depth_split ../heuristics/tile_plan ../kernels/packed_layout
               ../kernels/parameters ../problem/shape ../tuning_db/device_info ../tuning_db/profile)
  offblas_read(text ${header}.hpp)
  string(SHA1 protocol "${protocol}${text}")
endforeach()
target_compile_definitions(offblas_protocol PUBLIC OFFBLAS_PROTOCOL="${protocol}")

offblas_component(offblas_client
  SOURCES client/calibration.cpp client/crew.cpp client/device_keeper.cpp client/device_session.cpp
          client/factor_block.cpp client/factor_check.cpp client/factorisation.cpp
          client/factorisation_schedule.cpp client/fault_history.cpp client/first_touch.cpp
          client/in_place_schedule.cpp client/lanes.cpp client/offloader.cpp client/pipe.cpp
          client/pipeline.cpp client/pivot_check.cpp client/product_schedule.cpp client/quiet_thread.cpp
          client/reaper.cpp client/recovery.cpp client/resident_product.cpp client/schedule.cpp client/spawn.cpp
          client/stream_copy.cpp client/tile_check.cpp client/trace.cpp client/transfer.cpp
          client/worker_process.cpp client/workspace.cpp
  USES offblas_protocol offblas_host)

offblas_component(offblas_worker
  SOURCES worker/compute_engine.cpp worker/device.cpp worker/discovery.cpp worker/driver_probe.cpp
          worker/kernel_set.cpp worker/lending_engine.cpp worker/opencl.cpp worker/panel_kernels.cpp
          worker/panel_qualification.cpp worker/program_cache.cpp worker/qualification.cpp worker/ring_engine.cpp worker/scoreboard.cpp worker/server.cpp
  USES offblas_protocol offblas_host OpenCL::OpenCL)

add_executable(offblas-worker worker/main.cpp)
target_link_libraries(offblas-worker PRIVATE offblas_worker)
# The OpenCL loader is the system's to choose.
set_target_properties(offblas-worker PROPERTIES SKIP_BUILD_RPATH ON)
offblas_product(offblas-worker lib/offblas)
