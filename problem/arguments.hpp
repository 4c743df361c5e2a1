#pragma once

#include <algorithm>
#include <array>

#include "problem/precision.hpp"

namespace offblas {

// The parameter types of decoders. A decoder is a function that mirrors the parameters of one BLAS
// or LAPACK routine, checks them and builds matrix views from them. Most types here pair an
// argument's value with its position in the Fortran call, which xerbla reports if the value is
// invalid. Decoders also take Scalar for a real or complex scalar, and double for one that is
// always real.

// The address of a matrix or vector argument, whether the routine reads it or writes it.
using In = const void*;

// An integer argument, such as a size, a leading dimension or an increment.
struct Number {
  Index value;
  int position;  // The argument's position in the Fortran call, counted from 1.

  operator Index() const { return value; }
};

// An integer argument that selects what a routine does, such as `itype` of sygv. It has a type of
// its own so that it is not taken for a matrix size.
struct Choice : Number {};

// The arguments `ilo` and `ihi`, the first and the last row of a block. They are not sizes either.
struct FirstRow : Number {};
struct LastRow : Number {};

// The `select` argument of gees or trevc: the address of a function or of an array of logicals,
// which stands among a routine's options and counts as one of them.
struct Selector {
  In address;
};

// Room is a LAPACK workspace argument (`work`, `iwork` or `rwork`) that offblas does not use, and
// RoomSize is the argument that gives its length. The LAPACKE functions whose names do not end in
// _work take neither.
struct Room {};
struct RoomSize : Number {};

// An option argument of BLAS or LAPACK: trans, uplo, diag, side, jobz and so on.
struct Flag {
  // From CBLAS, the value of the enum, which is positive. From Fortran, the negated character code
  // of the upper-case letter.
  int code;
  int position;  // The argument's position in the Fortran call, counted from 1.

  // What the conversion to upper case makes of the digit 1, which as a `norm` means the same as O.
  static constexpr int kDigitOne = '1' & ~0x20;

  // Whether the option is the given one, in either its CBLAS or its Fortran spelling.
  bool is(int cblas_value, char letter) const { return code == cblas_value || code == -letter; }
  bool is(char letter) const { return code == -letter; }

  // The letter that stands for the option in a Fortran call. The cases are CBLAS's enum values: 111
  // to 113 for trans, 121 and 122 for uplo, 131 and 132 for diag, 141 and 142 for side.
  char letter() const {
    switch (code) {
      case 111:
      case 131: return 'N';
      case 112: return 'T';
      case 113: return 'C';
      case 121:
      case 132: return 'U';
      case 122:
      case 141: return 'L';
      case 142: return 'R';
      case -kDigitOne: return 'O';
      default: return static_cast<char>(-code);
    }
  }
};

// Counts the options with which a routine's parameter list begins, and the sizes that directly
// follow them. For gemm(transa, transb, m, n, k, alpha, ...) the result is {2, 3}.
template <class... Parameters>
constexpr std::pair<int, int> leading_flags_and_sizes() {
  const std::array is_flag{(std::is_same_v<Parameters, Flag> ||
                            std::is_same_v<Parameters, Choice> ||
                            std::is_same_v<Parameters, Selector>)...};
  const std::array is_size{std::is_same_v<Parameters, Number>...};
  const auto run_length = [](auto begin, auto end) {
    return static_cast<int>(std::find(begin, end, false) - begin);
  };
  const int flags = run_length(is_flag.begin(), is_flag.end());
  return {flags, run_length(is_size.begin() + flags, is_size.end())};
}

// The options and sizes with which a call begins, such as "NT" and m, n, k for gemm. They identify
// the kind of call in reports, and are enough to plan a similar call without its data.
struct LeadingArguments {
  std::array<char, 4> flags{};   // The options as Fortran letters. Unused entries are zero.
  std::array<Index, 3> sizes{};  // Unused entries are zero.
};

// An integer array in the caller's memory, whose entries have 32 or 64 bits as the caller's do.
struct Integers {
  void* data = nullptr;
  bool is_wide = false;  // True for 64-bit entries.

  Index operator[](Index i) const {
    return is_wide ? static_cast<const std::int64_t*>(data)[i]
                   : static_cast<const std::int32_t*>(data)[i];
  }
  void set(Index i, Index value) const {
    if (is_wide) {
      static_cast<std::int64_t*>(data)[i] = value;
    } else {
      static_cast<std::int32_t*>(data)[i] = static_cast<std::int32_t>(value);
    }
  }
};

// An argument passed by address, whose values are read only on demand. It serves the arrays of a
// batch call, which hold one value for each group, and scalars that a caller may leave unset.
template <class T>
struct List;

// The calling convention of one call: all that is needed to turn its raw arguments into the
// parameter types of a decoder.
struct Convention {
  Precision precision;
  bool is_cblas;       // True if options are CBLAS enum values, false if they are Fortran letters.
  bool wide_integers;  // True if the caller's integers have 64 bits (ILP64), false for 32.

  // Reads entry `index` of an argument that was passed by address, as the decoder parameter type T.
  // Fortran's letters are converted to upper case, by clearing bit 0x20.
  template <class T>
  T read(In address, Index index, int position) const {
    if constexpr (std::is_same_v<T, Flag>) {
      return {is_cblas ? std::max(0, static_cast<const int*>(address)[index])
                       : -(static_cast<const unsigned char*>(address)[index] & ~0x20),
              position};
    } else if constexpr (std::is_base_of_v<Number, T>) {
      return {Number{Integers{const_cast<void*>(address), wide_integers}[index], position}};
    } else if constexpr (std::is_same_v<T, double>) {
      return is_double(precision) ? static_cast<const double*>(address)[index]
                                  : static_cast<const float*>(address)[index];
    } else {
      return with_element_type(precision, [&]<class Element>(Element) {
        return Scalar(static_cast<const Element*>(address)[index]);
      });
    }
  }

  // Converts one raw argument, passed by value or by address, to the decoder parameter type T. A
  // CBLAS integer arrives in a whole 64-bit register or stack slot, whose upper half is dropped for
  // a 32-bit caller, so one entry point serves both integer widths.
  template <class T, class Raw>
  T convert(Raw raw, int position) const {
    if constexpr (std::is_same_v<T, In> || std::is_floating_point_v<Raw>) {
      return raw;
    } else if constexpr (std::is_same_v<T, Selector>) {
      return {raw};
    } else if constexpr (std::is_same_v<T, Room>) {
      return {};
    } else if constexpr (requires { typename T::Element; }) {
      return {*this, raw, position};
    } else if constexpr (std::is_same_v<Raw, In>) {
      return read<T>(raw, 0, position);
    } else if constexpr (std::is_same_v<T, Number>) {
      return {wide_integers ? raw : static_cast<std::int32_t>(raw), position};
    } else {
      return {std::max(0, raw), position};
    }
  }
};

template <class T>
struct List {
  using Element = T;

  Convention convention;
  In address;
  int position;

  T operator[](Index index) const { return convention.read<T>(address, index, position); }
};

// Returns a value of the C type with which CBLAS passes the decoder parameter type T in precision
// P. CBLAS passes integers, options and reals by value, and arrays and complex scalars by address.
template <class T, Precision P>
auto cblas_parameter() {
  using Real = std::conditional_t<is_double(P), double, float>;
  if constexpr (std::is_same_v<T, Number>) {
    return std::int64_t{};
  } else if constexpr (std::is_same_v<T, Flag>) {
    return int{};
  } else if constexpr (std::is_same_v<T, double> || (std::is_same_v<T, Scalar> && !is_complex(P))) {
    return Real{};
  } else {
    return In{};
  }
}

template <class T, Precision P>
using CblasParameter = decltype(cblas_parameter<T, P>());

// Fortran passes every argument by address, whatever the decoder parameter type T is.
template <class T>
using FortranParameter = In;

}  // namespace offblas
