add_library(offblas SHARED binding.cpp dispatch.cpp exports.cpp level3.cpp process.cpp report.cpp)
target_link_libraries(offblas PRIVATE offblas_client)
# A private C++ runtime loads under any program, and nodelete keeps our threads' code mapped.
target_link_options(offblas PRIVATE -static-libstdc++ LINKER:-z,nodelete
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(offblas PROPERTIES LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
add_dependencies(offblas offblas-worker)
offblas_product(offblas lib)
