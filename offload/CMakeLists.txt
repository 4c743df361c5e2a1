offblas_folder(offblas_protocol protocol USES offblas_heuristics)
offblas_include_all(offblas_protocol kernel_commands.inc protocol/commands/*.hpp)

# Any change to the shared structures changes the protocol's name.
set(protocol ${PROJECT_VERSION})
file(GLOB_RECURSE headers CONFIGURE_DEPENDS protocol/*.hpp ../kernels/*.hpp)
foreach(header ${headers} ../heuristics/split_k.hpp ../heuristics/tile_plan.hpp ../problem/factorisation.hpp
               ../problem/precision.hpp ../problem/shape.hpp ../tuning_db/device_info.hpp ../tuning_db/profile.hpp)
  offblas_read(text ${header})
  string(SHA1 protocol "${protocol}${text}")
endforeach()
target_compile_definitions(offblas_protocol PUBLIC OFFBLAS_PROTOCOL="${protocol}")

offblas_folder(offblas_verify verify USES offblas_protocol)
offblas_folder(offblas_transport transport USES offblas_verify)
offblas_folder(offblas_device_blas device_blas USES offblas_transport offblas_host)
offblas_folder(offblas_report report USES offblas_heuristics offblas_host)
offblas_folder(offblas_dispatch dispatch USES offblas_device_blas offblas_report)
offblas_folder(offblas_worker worker USES offblas_protocol offblas_host OpenCL::OpenCL)

add_executable(offblas-worker worker/main.cpp)
target_link_libraries(offblas-worker PRIVATE offblas_worker)
# The OpenCL loader is the system's to choose.
set_target_properties(offblas-worker PROPERTIES SKIP_BUILD_RPATH ON)
offblas_product(offblas-worker lib/offblas)

add_executable(offblas-warm-up dispatch/warm_up_main.cpp)
target_link_libraries(offblas-warm-up PRIVATE offblas_dispatch)
offblas_product(offblas-warm-up lib/offblas)
