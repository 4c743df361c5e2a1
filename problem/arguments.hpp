#pragma once

#include <algorithm>
#include <array>

#include "problem/precision.hpp"

namespace offblas {

// What decoders take: an argument's value, and its position for error reports. They also take
// Scalar for an element, double for a real, and In for a matrix or vector.

using In = const void*;

struct Number {
  Index value;
  int position;

  operator Index() const { return value; }
};

// An integer that selects a variant of a routine, and is no size.
struct Choice : Number {};

// A workspace of which offblas has no use, and its size. LAPACKE's plain names leave both out.
struct Room {};
struct RoomSize : Number {};

// A transposition, triangle or the like: a CBLAS value, or minus a Fortran letter in upper case.
struct Flag {
  int code;
  int position;

  bool is(int cblas_value, char letter) const { return code == cblas_value || code == -letter; }
  bool is(char letter) const { return code == -letter; }

  // As Fortran writes it.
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
      default: return static_cast<char>(-code);
    }
  }
};

// How many flags a decoder's parameters begin with, and how many sizes follow those.
template <class... Parameters>
constexpr std::pair<int, int> leading_flags_and_sizes() {
  const std::array is_flag{
      (std::is_same_v<Parameters, Flag> || std::is_same_v<Parameters, Choice>)...};
  const std::array is_size{std::is_same_v<Parameters, Number>...};
  const auto run_length = [](auto begin, auto end) {
    return static_cast<int>(std::find(begin, end, false) - begin);
  };
  const int flags = run_length(is_flag.begin(), is_flag.end());
  return {flags, run_length(is_size.begin() + flags, is_size.end())};
}

// The flags and sizes with which a call begins. They are enough to plan one like it.
struct LeadingArguments {
  std::array<char, 4> flags{};   // Fortran's letters, and then zeros.
  std::array<Index, 3> sizes{};  // Likewise.
};

// An array of the caller's integers.
struct Integers {
  void* data = nullptr;
  bool is_wide = false;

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

// Values that are read only when asked for, such as one for each group of a batch.
template <class T>
struct List;

// How the arguments of one call are to be read.
struct Convention {
  Precision precision;
  bool is_cblas;
  bool wide_integers;

  template <class T>
  T read(In address, Index index, int position) const {
    if constexpr (std::is_same_v<T, Flag>) {
      return {is_cblas ? std::max(0, static_cast<const int*>(address)[index])
                       : -(static_cast<const unsigned char*>(address)[index] & ~0x20),
              position};
    } else if constexpr (std::is_base_of_v<Number, T>) {
      return {Number{wide_integers ? static_cast<const std::int64_t*>(address)[index]
                                   : static_cast<const std::int32_t*>(address)[index],
                     position}};
    } else if constexpr (std::is_same_v<T, double>) {
      return is_double(precision) ? static_cast<const double*>(address)[index]
                                  : static_cast<const float*>(address)[index];
    } else {
      return with_element_type(precision, [&]<class Element>(Element) {
        return Scalar(static_cast<const Element*>(address)[index]);
      });
    }
  }

  // A CBLAS integer arrives as a whole register or stack slot, so one entry point serves both
  // widths.
  template <class T, class Raw>
  T convert(Raw raw, int position) const {
    if constexpr (std::is_same_v<T, In> || std::is_floating_point_v<Raw>) {
      return raw;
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

// How a decoder's parameter travels. Fortran passes everything by address; CBLAS only arrays and
// complex numbers.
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

template <class T>
using FortranParameter = In;

}  // namespace offblas
