offblas_folder(offblas_tuning_db . USES offblas_kernels offblas_system nlohmann_json::nlohmann_json)
target_compile_definitions(offblas_tuning_db PUBLIC OFFBLAS_VERSION="${PROJECT_VERSION}")

# Compiles the profiles into the library: each JSON file becomes one initialiser of a ShippedFile
# (see database.cpp), with the file's name, its "match" object and its whole text.
file(GLOB profiles CONFIGURE_DEPENDS profiles/*.json)
foreach(profile ${profiles})
  cmake_path(GET profile STEM name)
  offblas_read(text ${profile})
  string(JSON match GET "${text}" match)
  string(APPEND shipped "{\"${name}\", R\"json(${match})json\", R\"json(${text})json\"},\n")
endforeach()
offblas_generate(offblas_tuning_db shipped_profiles.inc "${shipped}")
