#pragma once

#include <algorithm>
#include <array>
#include <tuple>
#include <vector>

#include "workload/peer_library.hpp"

namespace offblas {

// The arguments of a Fortran routine, all of which are passed by address.
using Addresses = std::vector<const void*>;

// A Fortran routine of some library, bound to its arguments, so that timing the call does not time
// the symbol's look-up. Whatever the arguments point to must outlive this object.
class FortranCall {
 public:
  // `routine` is a name such as dgemm. Throws Absent if the library lacks it.
  FortranCall(void* library, const std::string& routine, const Addresses& arguments)
      : function_(find_function(library, routine + "_")) {
    std::ranges::copy(arguments, arguments_.begin());
  }

  void operator()() const {
    std::apply(
        [&](auto... each) { reinterpret_cast<void (*)(decltype(each)...)>(function_)(each...); },
        arguments_);
  }

 private:
  // Enough for heevr, the longest. Every call passes this many; a routine ignores the surplus.
  static constexpr std::size_t kMaxArguments = 24;

  void* function_;
  std::array<const void*, kMaxArguments> arguments_{};
};

}  // namespace offblas
