#pragma once

#include <optional>
#include <string>

#include "problem/precision.hpp"

namespace offblas {

// How a library decorates the plain routine names, as in scipy_cblas_dgemm64_.
struct Spelling {
  std::string prefix;
  bool has_64_suffix = false;

  std::string fortran(const std::string& routine) const {
    return prefix + routine + (has_64_suffix ? "_64_" : "_");
  }
  std::string cblas(const std::string& routine) const {
    return prefix + "cblas_" + routine + (has_64_suffix ? "64_" : "");
  }
};

// MKL's dgemm and DGEMM stand for dgemm_. Programs also use such names for functions of their own.
inline std::optional<std::string> fortran_name_of_alias(std::string symbol) {
  for (const char* prefix : {"cblas_", "scipy_", "LAPACKE_", "openblas_", "goto_"}) {
    if (symbol.starts_with(prefix)) return std::nullopt;
  }
  if (symbol.ends_with('_')) return std::nullopt;
  for (char& letter : symbol)
    letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  return symbol + "_";
}

// An exported name, taken apart.
struct SymbolName {
  explicit SymbolName(const std::string& exported) : symbol(exported), routine(exported) {
    if (strip_front("scipy_")) spelling.prefix = "scipy_";
    is_cblas = strip_front("cblas_");
    is_lapacke = strip_front("LAPACKE_");
    strip_back("_work");
    spelling.has_64_suffix = strip_back("64_") || strip_back("64");
    strip_back("_");
  }

  SymbolName spelled(const Spelling& other) const {
    if (is_lapacke) return *this;
    return SymbolName(is_cblas ? other.cblas(routine) : other.fortran(routine));
  }

  // Another routine of the same library and interface. Reference CBLAS ends 64-bit names in _64.
  std::string sibling(const std::string& other) const {
    return is_cblas ? std::string(symbol).replace(symbol.find(routine), routine.size(), other)
                    : spelling.fortran(other);
  }

  // Double for a name such as lsame, which has none.
  Precision precision() const {
    return precision_of(routine[routine.starts_with('i') ? 1 : 0]).value_or(Precision::f64);
  }

  std::string symbol;
  std::string routine;
  Spelling spelling;
  bool is_cblas = false, is_lapacke = false;

 private:
  bool strip_front(std::string_view part) {
    const bool is_present = routine.starts_with(part);
    if (is_present) routine.erase(0, part.size());
    return is_present;
  }
  bool strip_back(std::string_view part) {
    const bool is_present = routine.ends_with(part);
    if (is_present) routine.resize(routine.size() - part.size());
    return is_present;
  }
};

}  // namespace offblas
