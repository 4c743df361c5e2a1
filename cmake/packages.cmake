# Installs the CMake and pkg-config files by which other projects find offblas, and the
# documentation, and configures the Debian package that cpack builds.

include(CMakePackageConfigHelpers)
install(EXPORT offblas NAMESPACE offblas:: FILE offblas-config.cmake DESTINATION lib/cmake/offblas)
write_basic_package_version_file(offblas-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/offblas-config-version.cmake DESTINATION lib/cmake/offblas)

configure_file(cmake/offblas.pc.in offblas.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/offblas.pc DESTINATION lib/pkgconfig)

install(FILES docs/offblas.1 DESTINATION share/man/man1)
install(FILES README.md CHANGELOG.md LICENSE DESTINATION share/doc/offblas)
install(DIRECTORY docs examples DESTINATION share/doc/offblas PATTERN offblas.1 EXCLUDE)

set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_SOURCE_DIR}/cmake/debian/triggers)
foreach(script postinst prerm)
  configure_file(cmake/debian/${script}.in debian/${script} @ONLY
                 FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE
                                  WORLD_READ WORLD_EXECUTE)
  list(APPEND CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_BINARY_DIR}/debian/${script})
endforeach()
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The offblas project" CACHE STRING "The Debian package's maintainer")
set(CPACK_PACKAGE_DESCRIPTION "Runs an unchanged program's BLAS calls, and LU, Cholesky and QR, on an
OpenCL GPU whenever that is faster, and on OpenBLAS otherwise.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION math)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS libopenblas0)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS opencl-icd)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
