#include "cli/names/packages.hpp"

#include <map>
#include <regex>

#include "system/text.hpp"

namespace offblas::cli {
namespace {

using Role = Package::Role;

// The first group of `pattern` where that first matches in `path`, or an empty string.
std::string part_of(const std::string& path, const std::regex& pattern) {
  std::smatch match;
  return std::regex_search(path, match, pattern) ? match.str(1) : "";
}

Package python_package(const std::string& folder, const std::string& path) {
  if (folder == "numpy") return {"NumPy", Role::front_end};
  if (folder == "sklearn") return {"scikit-learn"};
  if (folder != "scipy") return {folder};
  // scipy.linalg passes on the user's own matrices. Its cython_blas and cython_lapack modules serve
  // compiled code instead, such as scikit-learn's.
  const bool is_linalg = path.find("/scipy/linalg/") != std::string::npos &&
                         path.find("/cython_") == std::string::npos;
  return {"SciPy", is_linalg ? Role::front_end : Role::library};
}

}  // namespace

Package package_of(const std::string& path, const std::string& program) {
  static const std::regex python(R"(/(?:site|dist)-packages/([^/.]+))");
  static const std::regex r_package(R"(/([^/]+)/libs/\1\.so$)");
  static const std::regex julia_package(R"(/compiled/v[\d.]+/([^/]+)/)");
  static const std::regex r(R"(/libR\.so|/libRlapack\.|/modules/+lapack\.so)");
  static const std::regex octave(R"(/liboct(ave|interp)\.|\.oct$)");
  static const std::regex julia(R"(/julia/sys\.so)");
  static const std::map<std::string, std::string> sparse_solvers{
      {"cholmod", "CHOLMOD"}, {"mumps", "MUMPS"},    {"pardiso", "PARDISO"},
      {"pastix", "PaStiX"},   {"spqr", "SPQR"},      {"strumpack", "STRUMPACK"},
      {"superlu", "SuperLU"}, {"umfpack", "UMFPACK"}};

  if (path.empty())
    return {program.starts_with("julia") ? "Julia" : "JIT-compiled code", Role::front_end};
  const std::string file = path.substr(path.rfind('/') + 1);
  for (const auto& [key, name] : sparse_solvers) {
    if (folded(file).find(key) != std::string::npos) return {name, Role::sparse_solver};
  }
  if (const std::string name = part_of(path, python); !name.empty())
    return python_package(name, path);
  if (const std::string name = part_of(path, r_package); !name.empty()) return {"R's " + name};
  if (const std::string name = part_of(path, julia_package); !name.empty()) return {name + ".jl"};
  for (const auto& [pattern, name] : {std::pair{&r, "R"}, {&octave, "Octave"}, {&julia, "Julia"}}) {
    if (std::regex_search(path, *pattern)) return {name, Role::front_end};
  }
  // LAPACKE only passes on the calls of a program that is written in C.
  if (file.starts_with("liblapacke")) return {"LAPACKE", Role::front_end};
  const bool is_executable = file.find(".so") == std::string::npos;
  if (is_executable) return {file, Role::front_end};
  return {file.substr(0, file.find('.'))};
}

}  // namespace offblas::cli
