#include "host/binding/abi_probe.hpp"

#include <algorithm>
#include <utility>

#include "host/binding/loaded_object.hpp"

namespace offblas {
namespace {

using In = const void*;

// On a little-endian machine this serves either width.
constexpr std::int64_t kOne = 1;

// With room for a library that takes each element for a larger one.
template <class Element>
struct alignas(16) Padded : std::array<Element, 16> {};

struct WidthProbe {
  std::string symbol;
  bool has_echoed = false;
};

constinit thread_local WidthProbe* running_probe = nullptr;

// Debian's 64-bit builds use the plain names. Nothing if there is no routine to ask.
std::optional<bool> has_wide_integers(const Library& library, const SymbolName& name,
                                      WidthProbe& probe) {
  // Read as 32 bits this length is 3. Read as 64 it is negative, and the answer is 0.
  const auto length = static_cast<std::int64_t>(0xffffffff00000003);
  const Padded<double> values{1, 2, 1};
  if (void* idamax = library.find(probe.symbol = name.spelling.fortran("idamax")))
    return reinterpret_cast<std::int32_t (*)(In, In, In)>(idamax)(&length, &values, &kOne) == 0;
  if (void* idamax = library.find(probe.symbol = name.spelling.cblas("idamax")))
    return reinterpret_cast<std::int32_t (*)(Index, In, Index)>(idamax)(length, &values, 1) != 1;
  return std::nullopt;
}

bool returns_by_pointer(const Library& library, const SymbolName& name) {
  void* zdotu = library.find(name.sibling("zdotu"));
  if (zdotu == nullptr) return false;
  // Taken as the length this is zero, and stays. Taken as the result, of no terms, it is cleared.
  Padded<std::int32_t> first{0, 0, -1};
  const Padded<double> zero{};
  reinterpret_cast<void (*)(void*, In, In, In, In, In)>(zdotu)(&first, &zero, &zero, &zero, &zero,
                                                               &zero);
  return first[2] == 0;
}

// A library without sdot gets no benefit of the doubt.
bool returns_float_as_double(const Library& library, const SymbolName& name) {
  void* sdot = library.find(name.sibling("sdot"));
  const Padded<float> x{3};
  return sdot == nullptr ||
         reinterpret_cast<float (*)(In, In, In, In, In)>(sdot)(&kOne, &x, &kOne, &x, &kOne) != 9;
}

bool returns_a_float(const std::string& routine) {
  constexpr std::array kFunctions{"sdot", "sdsdot", "sasum", "scasum", "snrm2", "scnrm2", "scabs1"};
  return std::ranges::count(kFunctions, routine) != 0;
}

template <class Element>
bool multiplies(void* gemm, bool is_cblas) {
  const auto number = [](double real, double imaginary) {
    return narrow_to<Element>({real, imaginary});
  };
  const Padded<Element> alpha{2}, beta{-1}, a{number(3, 1)}, b{number(5, -2)};
  Padded<Element> c{7};
  const Padded<Element> expected{alpha[0] * a[0] * b[0] + beta[0] * c[0]};
  const auto call = [gemm](auto... arguments) {
    reinterpret_cast<void (*)(decltype(arguments)...)>(gemm)(arguments...);
  };
  constexpr int kColMajor = 102, kNoTrans = 111;
  const auto call_cblas = [&](auto first, auto second) {
    call(kColMajor, kNoTrans, kNoTrans, kOne, kOne, kOne, first, &a, kOne, &b, kOne, second, &c,
         kOne);
  };
  if (!is_cblas) {
    call("N", "N", &kOne, &kOne, &kOne, &alpha, &a, &kOne, &b, &kOne, &beta, &c, &kOne, kOne, kOne);
  } else if constexpr (std::is_floating_point_v<Element>) {
    call_cblas(alpha[0], beta[0]);
  } else {
    call_cblas(&alpha, &beta);
  }
  return c == expected;
}

template <class Element, class Integer>
bool factorises(void* getrf) {
  const std::int64_t order = 2;
  Padded<Element> a{1, 2, 3, 4};
  Padded<Integer> pivots{-1, -1, -1}, info{-1, -1};
  reinterpret_cast<void (*)(In, In, void*, In, void*, void*)>(getrf)(&order, &order, &a, &order,
                                                                     &pivots, &info);
  return a == Padded<Element>{2, 0.5F, 4, 1} && pivots == Padded<Integer>{2, 2, -1} &&
         info == Padded<Integer>{0, -1};
}

}  // namespace

std::optional<Provider> Provider::probe(void* routine, const SymbolName& name) {
  const auto library = routine != nullptr ? Library::containing(routine) : std::nullopt;
  if (!library) return std::nullopt;
  WidthProbe probe;
  WidthProbe* outer = std::exchange(running_probe, &probe);
  const std::optional<bool> is_wide = has_wide_integers(*library, name, probe);
  running_probe = outer;
  if (probe.has_echoed) return std::nullopt;
  const bool is_complex_dot = name.routine.find("dot") == 1 && is_complex(name.precision());
  const Abi abi{
      name.spelling.has_64_suffix || is_wide.value_or(false),
      !name.is_cblas && is_complex_dot && returns_by_pointer(*library, name),
      !name.is_cblas && returns_a_float(name.routine) && returns_float_as_double(*library, name)};
  return Provider{routine, name, *library, abi, name.spelling.has_64_suffix || is_wide};
}

KnownAnswer Provider::check(bool is_lapack) const {
  const Precision precision = name.precision();
  void* witness =
      library.find(name.sibling(letter_of(precision) + std::string(is_lapack ? "getrf" : "gemm")));
  // One from a dependency may have been compiled with other flags. Pivots show their own width.
  if (!(has_known_width || is_lapack) ||
      LoadedObject::containing(witness) != LoadedObject::containing(routine))
    return KnownAnswer::unavailable;
  const bool is_right = with_element_type(precision, [&]<class Element>(Element) {
    if (!is_lapack) return multiplies<Element>(witness, name.is_cblas);
    return abi.wide_integers ? factorises<Element, std::int64_t>(witness)
                             : factorises<Element, std::int32_t>(witness);
  });
  return is_right ? KnownAnswer::right : KnownAnswer::wrong;
}

bool is_echo_of_probe(std::string_view symbol) {
  if (running_probe == nullptr || running_probe->symbol != symbol) return false;
  return running_probe->has_echoed = true;
}

}  // namespace offblas
