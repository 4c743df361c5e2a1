add_library(offblas-load-hook MODULE load_hook.c)
offblas_product(offblas-load-hook lib/offblas)
add_dependencies(offblas offblas-load-hook)

# In a wheel build (SKBUILD), pyproject.toml installs the Python packages, so the rest is skipped.
if(SKBUILD)
  return()
endif()
file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} offblas/*.py offblas/py.typed)
foreach(file ${files})
  configure_file(${file} ${PROJECT_BINARY_DIR}/lib/python3/dist-packages/${file} COPYONLY)
endforeach()
install(FILES ${files} DESTINATION lib/python3/dist-packages/offblas)
