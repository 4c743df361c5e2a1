#pragma once

#include <optional>
#include <string>

#include "problem/precision.hpp"
#include "system/text.hpp"

namespace offblas {

// The prefix and suffix with which a library decorates the plain BLAS names. For example,
// scipy_cblas_dgemm64_ has the prefix "scipy_", and the suffix of a build with 64-bit integers.
struct Spelling {
  std::string prefix;
  bool has_64_suffix = false;

  // The Fortran symbol for a plain name such as "dgemm": dgemm_ or dgemm_64_, after the prefix.
  std::string fortran(const std::string& routine) const {
    return prefix + routine + (has_64_suffix ? "_64_" : "_");
  }
  // The CBLAS symbol for a plain name such as "dgemm": cblas_dgemm or cblas_dgemm64_, after the
  // prefix.
  std::string cblas(const std::string& routine) const {
    return prefix + "cblas_" + routine + (has_64_suffix ? "64_" : "");
  }
};

// Maps an alias without a trailing underscore, such as MKL's dgemm or DGEMM, to the usual Fortran
// symbol dgemm_. Returns nullopt for any other kind of name. Beware that programs also use such
// names for unrelated functions of their own.
inline std::optional<std::string> fortran_name_of_alias(const std::string& symbol) {
  for (const char* prefix : {"cblas_", "scipy_", "LAPACKE_", "openblas_", "goto_"}) {
    if (symbol.starts_with(prefix)) return std::nullopt;
  }
  if (symbol.ends_with('_')) return std::nullopt;
  return folded(symbol) + "_";
}

// An exported BLAS or LAPACK symbol, split into the plain routine name, the interface (Fortran,
// CBLAS or LAPACKE), and the library's prefix and suffix.
struct SymbolName {
  explicit SymbolName(const std::string& exported) : symbol(exported), routine(exported) {
    if (strip_front("scipy_")) spelling.prefix = "scipy_";
    is_cblas = strip_front("cblas_");
    is_lapacke = strip_front("LAPACKE_");
    strip_back("_work");
    spelling.has_64_suffix = strip_back("64_") || strip_back("64");
    strip_back("_");
  }

  // The symbol of the same routine and interface under another prefix and suffix. A LAPACKE name is
  // returned unchanged.
  SymbolName with_spelling(const Spelling& other) const {
    if (is_lapacke) return *this;
    return SymbolName(is_cblas ? other.cblas(routine) : other.fortran(routine));
  }

  // The symbol of the routine `other` in the same library: its CBLAS name if this is a CBLAS
  // symbol, and else its Fortran name. A CBLAS name is made by substitution, which keeps the exact
  // suffix, because the reference CBLAS ends its 64-bit names in _64 and not in 64_.
  std::string sibling(const std::string& other) const {
    return is_cblas ? std::string(symbol).replace(symbol.find(routine), routine.size(), other)
                    : spelling.fortran(other);
  }

  // The precision from the routine's first letter, or from its second for names such as idamax. A
  // name without a precision letter, such as lsame, counts as double.
  Precision precision() const {
    return precision_of(routine[routine.starts_with('i') ? 1 : 0]).value_or(Precision::f64);
  }

  std::string symbol;   // The whole name, such as "cblas_dgemm64_".
  std::string routine;  // The plain name, such as "dgemm".
  Spelling spelling;
  bool is_cblas = false, is_lapacke = false;

 private:
  // strip_front and strip_back remove `part` from that end of `routine`, and return whether it was
  // there.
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
