offblas_component(offblas_protocol
  SOURCES protocol/board.cpp protocol/doorbell.cpp protocol/footprint.cpp protocol/inheritance.cpp
          protocol/mapping.cpp protocol/socket.cpp protocol/validation.cpp
  USES offblas_heuristics)

# Any change to the shared structures changes the protocol's name.
set(protocol ${PROJECT_VERSION})
foreach(header protocol/board protocol/channel protocol/commands protocol/doorbell protocol/timeline
               protocol/worker_options ../problem/precision
               ../heuristics/split_k ../heuristics/tile_plan ../kernels/pack/packed_layout
               ../kernels/lapack/labrd_layout ../kernels/lapack/latrd_layout
               ../kernels/emulation/int8_kernel ../kernels/parameters ../problem/factorisation ../problem/shape
               ../tuning_db/device_info ../tuning_db/profile)
  offblas_read(text ${header}.hpp)
  string(SHA1 protocol "${protocol}${text}")
endforeach()
target_compile_definitions(offblas_protocol PUBLIC OFFBLAS_PROTOCOL="${protocol}")

offblas_component(offblas_verify
  SOURCES verify/blas_check.cpp verify/block_sums.cpp verify/column_check.cpp verify/examination.cpp
          verify/host_product.cpp verify/operand_sums.cpp verify/probe.cpp verify/vector_sums.cpp verify/verifier.cpp
  USES offblas_protocol)

offblas_component(offblas_transport
  SOURCES transport/copy_team.cpp transport/copy_threads.cpp transport/download_pipe.cpp
          transport/first_touch.cpp
          transport/pipe.cpp transport/pipeline.cpp transport/quiet_thread.cpp transport/reaper.cpp
          transport/running_worker.cpp transport/spawn.cpp transport/stream_copy.cpp
          transport/trace.cpp transport/transfer.cpp transport/upload_pipe.cpp
          transport/worker_connection.cpp transport/worker_launch.cpp
  USES offblas_verify)

offblas_component(offblas_device_blas
  SOURCES device_blas/backup.cpp device_blas/blas_routine.cpp device_blas/commit.cpp device_blas/device_session.cpp
          device_blas/in_place_schedule.cpp device_blas/lapack_routine.cpp
          device_blas/operand_block.cpp device_blas/product_schedule.cpp
          device_blas/resident_product.cpp device_blas/schedule.cpp device_blas/stream.cpp device_blas/stream_transfers.cpp
          device_blas/workspace.cpp
  USES offblas_transport offblas_host)

offblas_component(offblas_report SOURCES report/ledger.cpp report/report.cpp USES offblas_heuristics)

offblas_component(offblas_dispatch
  SOURCES dispatch/calibration.cpp dispatch/device_pool.cpp dispatch/device_queue.cpp
          dispatch/dispatcher.cpp dispatch/fault_history.cpp
          dispatch/strided_copier.cpp dispatch/warm_up.cpp
          dispatch/worker_supervisor.cpp
  USES offblas_device_blas offblas_report)

offblas_component(offblas_worker
  SOURCES worker/compute_engine.cpp worker/device.cpp worker/discovery.cpp worker/driver_probe.cpp
          worker/emulation_kernels.cpp worker/kernel_set.cpp worker/lapack_kernels.cpp worker/lapack_qualification.cpp
          worker/launch_order.cpp worker/lending_engine.cpp worker/listener.cpp
          worker/memory_budget.cpp worker/opencl.cpp worker/program_cache.cpp
          worker/qualification.cpp worker/ring_engine.cpp worker/ring_store.cpp
          worker/scoreboard.cpp worker/server.cpp worker/session.cpp worker/worker.cpp
  USES offblas_protocol offblas_host OpenCL::OpenCL)

add_executable(offblas-worker worker/main.cpp)
target_link_libraries(offblas-worker PRIVATE offblas_worker)
# The OpenCL loader is the system's to choose.
set_target_properties(offblas-worker PROPERTIES SKIP_BUILD_RPATH ON)
offblas_product(offblas-worker lib/offblas)

add_executable(offblas-warm-up dispatch/warm_up_main.cpp)
target_link_libraries(offblas-warm-up PRIVATE offblas_dispatch)
offblas_product(offblas-warm-up lib/offblas)
