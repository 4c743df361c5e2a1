#pragma once

#include <cstring>

#include "problem/precision.hpp"

namespace offblas {

// The exported functions' parameter types. Each struct travels in a call exactly as its one member
// would, and its type says how to read it.

using In = const void*;
using Out = void*;

struct CblasFlag {
  int value;
};
struct FortranFlag {
  const char* letter;
};

// A whole register or stack slot, so that one entry point serves both integer widths.
struct CblasInt {
  std::int64_t slot;
};
struct FortranInt {
  const void* address;
};

struct ElementAt {
  const void* address;
};

// CBLAS passes real scalars by value and complex ones by address.
template <Precision P>
using CblasElement =
    std::conditional_t<is_complex(P), ElementAt, std::conditional_t<is_double(P), double, float>>;

// A layout, transposition or the like, as either interface spells it.
class Flag {
 public:
  constexpr explicit Flag(CblasFlag flag) : value_(flag.value) {}
  explicit Flag(FortranFlag flag) : letter_(static_cast<char>(*flag.letter & ~0x20)) {}

  bool is(int cblas_value, char upper_case_letter) const {
    return value_ == cblas_value || letter_ == upper_case_letter;
  }

 private:
  int value_ = 0;
  char letter_ = 0;
};

inline constexpr int kCblasRowMajor = 101;
inline constexpr int kCblasColMajor = 102;

// Turns each of those into a plain value.
struct ArgumentReader {
  Precision precision;
  bool wide_integers;

  Flag operator()(CblasFlag flag) const { return Flag(flag); }
  Flag operator()(FortranFlag flag) const { return Flag(flag); }
  In operator()(In matrix) const { return matrix; }
  Scalar operator()(double value) const { return value; }

  Index operator()(CblasInt number) const {
    return wide_integers ? number.slot : static_cast<std::int32_t>(number.slot);
  }
  Index operator()(FortranInt number) const {
    return wide_integers ? *static_cast<const std::int64_t*>(number.address)
                         : *static_cast<const std::int32_t*>(number.address);
  }
  Scalar operator()(ElementAt element) const {
    return with_element_type(precision, [&]<class Element>(Element) {
      return Scalar(*static_cast<const Element*>(element.address));
    });
  }
};

}  // namespace offblas
