#pragma once

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <span>
#include <stdexcept>
#include <string>
#include <tuple>

namespace offblas {

// Thrown when this machine lacks a peer (a library that offblas is timed against), one of its
// routines, or a device. The benchmark reports the contender as absent, which is not a failure.
struct Absent : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Looks up a function in a library from dlopen. Throws Absent.
inline void* find_function(void* library, const std::string& name) {
  void* function = dlsym(library, name.c_str());
  if (function == nullptr) throw Absent("no " + name);
  return function;
}

// Calls a C function by name. Peers are not build dependencies, so no header declares the function:
// its signature is taken from the types of the arguments, which must therefore match it.
template <class Result, class... Arguments>
Result invoke(void* library, const std::string& name, Arguments... arguments) {
  return reinterpret_cast<Result (*)(Arguments...)>(find_function(library, name))(arguments...);
}

// A Fortran routine of some library, bound to its arguments, so that timing the call does not time
// the symbol's look-up. Whatever the arguments point to must outlive this object.
class FortranCall {
 public:
  // `routine` is a name such as dgemm. Throws Absent if the library lacks it.
  FortranCall(void* library, const std::string& routine, std::span<const void* const> arguments)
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
