#include "tests/support/blas_call.hpp"

#include <dlfcn.h>

#include <cstring>
#include <deque>
#include <memory>
#include <stdexcept>

#include "tests/support/sandbox.hpp"

namespace offblas::test {
namespace {

// x86-64 and AArch64 assign floating-point and integer arguments independently, so one signature
// can call every routine.
class Frame {
 public:
  Frame(const Interface& interface, Precision precision)
      : interface_(interface), precision_(precision) {}

  void add(Layout) {
    if (interface_.is_cblas) words_.push_back(interface_.row_major ? 101 : 102);
  }
  void add(FlagArgument flag) {
    interface_.is_cblas ? add_integer(flag.cblas, false) : add(keep(flag.letter));
  }
  void add(Index number) { add_integer(number, interface_.wide); }
  void add(const void* address) { words_.push_back(reinterpret_cast<std::uintptr_t>(address)); }
  void add(Scalar value) {
    with_element_type(precision_, [&]<class T>(T) { add_scalar(narrow_to<T>(value)); });
  }
  void add(RealScalar real) {
    is_double(precision_) ? add_scalar(real.value) : add_scalar(static_cast<float>(real.value));
  }

  void add(const std::vector<FlagArgument>& flags) {
    interface_.is_cblas ? add_array(flags, [](FlagArgument flag) { return flag.cblas; })
                        : add_array(flags, [](FlagArgument flag) { return flag.letter; });
  }
  void add(const std::vector<Index>& numbers) {
    interface_.wide ? add_array(numbers, [](Index number) { return number; })
                    : add_array(numbers, [](Index number) { return static_cast<int>(number); });
  }
  void add(const std::vector<Scalar>& values) {
    with_element_type(precision_, [&]<class T>(T) { add_array(values, narrow_to<T>); });
  }

  template <class Result>
  Result call(void* function) {
    constexpr std::size_t kWords = 20;
    words_.resize(kWords, 1);  // The length of each Fortran flag.
    reals_.resize(2);
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      using Signature = Result(double, double, decltype(I)...);
      return reinterpret_cast<Signature*>(function)(reals_[0], reals_[1], words_[I]...);
    }
    (std::make_index_sequence<kWords>());
  }

 private:
  template <class T>
  const void* keep(T value) {
    return std::memcpy(static_cast<void*>(&kept_.emplace_back()), &value, sizeof value);
  }

  template <class T, class Convert>
  void add_array(const std::vector<T>& values, Convert convert) {
    auto array = std::make_shared<std::vector<decltype(convert(values[0]))>>();
    for (const T& value : values) array->push_back(convert(value));
    add(static_cast<const void*>(array->data()));
    arrays_.push_back(array);
  }

  // The upper half of a 32-bit integer's register or neighbourhood may hold anything.
  void add_integer(Index number, bool wide) {
    const std::uint64_t word =
        wide ? number : 0xdeadbeef00000000 | static_cast<std::uint32_t>(number);
    interface_.is_cblas ? words_.push_back(word) : add(keep(word));
  }

  template <class T>
  void add_scalar(T value) {
    if constexpr (std::is_floating_point_v<T>) {
      if (interface_.is_cblas) {
        std::memcpy(&reals_.emplace_back(), &value, sizeof value);
        return;
      }
    }
    add(keep(value));
  }

  const Interface& interface_;
  Precision precision_;
  std::vector<std::size_t> words_;
  std::vector<double> reals_;
  std::deque<Scalar> kept_;
  std::vector<std::shared_ptr<void>> arrays_;
};

}  // namespace

std::string Interface::symbol(const std::string& routine) const {
  return prefix + (is_cblas ? "cblas_" + routine : routine + "_") + suffix;
}

const std::vector<Interface>& all_interfaces() {
  // Never destroyed, since exit handlers make calls too.
  static const auto& interfaces = *new std::vector<Interface>([] {
    std::vector<Interface> list{{true, false, true, "", "_64"}};
    for (const char* prefix : {"", "scipy_"}) {
      for (const bool wide : {false, true}) {
        const char* suffix = wide ? "64_" : "";
        list.push_back({true, false, wide, prefix, suffix});
        list.push_back({true, true, wide, prefix, suffix});
        list.push_back({false, false, wide, prefix, suffix});
      }
    }
    return list;
  }());
  return interfaces;
}

FlagArgument op_flag(char letter) {
  return {111 + static_cast<int>(std::string_view("NTC").find(letter)), letter};
}

FlagArgument uplo_flag(char letter) { return {letter == 'U' ? 121 : 122, letter}; }
FlagArgument diag_flag(char letter) { return {letter == 'N' ? 131 : 132, letter}; }
FlagArgument side_flag(char letter) {
  return {letter == 'L' ? 141 : 142, static_cast<char>(std::tolower(letter))};
}

void* offblas_library() {
  static void* const library = dlopen(library_path().c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw std::runtime_error(dlerror());
  return library;
}

Scalar call_blas(const Interface& interface, Precision precision, const std::string& name,
                 const std::vector<Argument>& arguments, void* library) {
  const std::string symbol = interface.symbol(letter_of(precision) + name);
  void* function = dlsym(library, symbol.c_str());
  if (function == nullptr) throw std::runtime_error("no symbol " + symbol);
  Frame frame(interface, precision);
  for (const Argument& argument : arguments)
    std::visit([&](auto each) { frame.add(each); }, argument);
  if (!name.starts_with("dot")) return frame.call<int>(function);
  return with_element_type(precision, [&]<class T>(T) { return Scalar(frame.call<T>(function)); });
}

}  // namespace offblas::test
