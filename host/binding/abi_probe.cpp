#include "host/binding/abi_probe.hpp"

#include <algorithm>
#include <utility>

#include "host/binding/loaded_object.hpp"
#include "host/fortran_call.hpp"

namespace offblas {
namespace {

using In = const void*;

// The integer 1 for libraries of either integer width: on a little-endian machine, its first four
// bytes are also a 32-bit 1.
constexpr std::int64_t kOne = 1;

// An array argument for a test call, filled up with zeros. The spare room keeps the call in bounds
// even if the library was compiled with larger elements or integers than expected.
template <class Element>
struct alignas(16) Padded : std::array<Element, 16> {};

// A test call of idamax that is under way to find a library's integer width.
struct WidthProbe {
  std::string symbol;                // The name under which idamax is being called.
  bool has_reached_offblas = false;  // Whether the library has passed the call back to offblas.
};

// The test call of idamax that this thread is making, or null.
constinit thread_local WidthProbe* running_probe = nullptr;

// Finds out whether a library has 64-bit integers, by a test call of its idamax. The symbol names
// do not tell, since Debian's 64-bit builds use the plain ones. Returns nullopt if there is no
// idamax.
std::optional<bool> has_wide_integers(const Library& library, const SymbolName& name,
                                      WidthProbe& probe) {
  // A library with 32-bit integers reads this length as 3, and finds the second element to be the
  // largest. One with 64-bit integers reads a negative length, and returns 0.
  const auto length = static_cast<std::int64_t>(0xffffffff00000003);
  const Padded<double> values{1, 2, 1};
  if (void* idamax = library.find(probe.symbol = name.spelling.fortran("idamax")))
    return reinterpret_cast<std::int32_t (*)(In, In, In)>(idamax)(&length, &values, &kOne) == 0;
  if (void* idamax = library.find(probe.symbol = name.spelling.cblas("idamax")))
    return reinterpret_cast<std::int32_t (*)(Index, In, Index)>(idamax)(length, &values, 1) != 1;
  return std::nullopt;
}

// Finds out whether a library's complex functions return their result through a hidden first
// argument, by a test call of its zdotu.
bool returns_by_pointer(const Library& library, const SymbolName& name) {
  void* zdotu = library.find(name.sibling("zdotu"));
  if (zdotu == nullptr) return false;
  // A library that returns by value reads this first argument as n = 0, and leaves it unchanged.
  // One that returns by pointer stores its zero result here, which clears the -1.
  Padded<std::int32_t> length_or_result{0, 0, -1};
  const Padded<double> zero{};
  call_fortran(zdotu, &length_or_result, &zero, &zero, &zero, &zero, &zero);
  return length_or_result[2] == 0;
}

// Finds out whether a library's float functions return a double, as under f2c, by testing whether
// its sdot gives 3 * 3 = 9. A library without sdot cannot be tested, and is assumed to return
// doubles.
bool returns_float_as_double(const Library& library, const SymbolName& name) {
  void* sdot = library.find(name.sibling("sdot"));
  const Padded<float> x{3};
  return sdot == nullptr ||
         reinterpret_cast<float (*)(In, In, In, In, In)>(sdot)(&kOne, &x, &kOne, &x, &kOne) != 9;
}

// Whether the BLAS routine of this name is a function with a single-precision real result.
bool returns_a_float(const std::string& routine) {
  constexpr std::array kFunctions{"sdot", "sdsdot", "sasum", "scasum", "snrm2", "scnrm2", "scabs1"};
  return std::ranges::count(kFunctions, routine) != 0;
}

// Whether a Fortran or CBLAS gemm computes a 1-by-1 product exactly, and leaves the memory after C
// untouched.
template <class Element>
bool gemm_is_correct(void* gemm, bool is_cblas) {
  const Padded<Element> alpha{2}, beta{-1};
  const Padded<Element> a{narrow_to<Element>({3, 1})}, b{narrow_to<Element>({5, -2})};
  Padded<Element> c{7};
  const Padded<Element> expected{alpha[0] * a[0] * b[0] + beta[0] * c[0]};
  const auto call = [gemm](auto... arguments) {
    reinterpret_cast<void (*)(decltype(arguments)...)>(gemm)(arguments...);
  };
  constexpr int kColMajor = 102, kNoTrans = 111;
  const auto call_cblas = [&](auto alpha_argument, auto beta_argument) {
    call(kColMajor, kNoTrans, kNoTrans, kOne, kOne, kOne, alpha_argument, &a, kOne, &b, kOne,
         beta_argument, &c, kOne);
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

// Whether a Fortran getrf gives the exact LU factors of a 2-by-2 matrix, and writes its pivots and
// `info` with the width of Integer. The entries of -1 reveal a write of any other width.
template <class Element, class Integer>
bool getrf_is_correct(void* getrf) {
  const std::int64_t order = 2;
  Padded<Element> a{1, 2, 3, 4};
  Padded<Integer> pivots{-1, -1, -1}, info{-1, -1};
  call_fortran(getrf, order, order, &a, order, &pivots, &info);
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
  if (probe.has_reached_offblas) return std::nullopt;
  const bool is_complex_dot = name.routine.find("dot") == 1 && is_complex(name.precision());
  const Abi abi{
      .wide_integers = name.spelling.has_64_suffix || is_wide.value_or(false),
      .returns_by_pointer = !name.is_cblas && is_complex_dot && returns_by_pointer(*library, name),
      .returns_float_as_double = !name.is_cblas && returns_a_float(name.routine) &&
                                 returns_float_as_double(*library, name)};
  return Provider{routine, name, *library, abi,
                  /*has_known_width=*/name.spelling.has_64_suffix || is_wide};
}

KnownAnswer Provider::check(bool is_lapack) const {
  const Precision precision = name.precision();
  void* tested =
      library.find(name.sibling(letter_of(precision) + std::string(is_lapack ? "getrf" : "gemm")));
  // The test is valid only if gemm or getrf is in the same shared object as the routine: one from a
  // dependency may have been compiled with other flags. gemm also needs a known integer width,
  // whereas getrf's pivots reveal theirs.
  if (!(has_known_width || is_lapack) ||
      LoadedObject::containing(tested) != LoadedObject::containing(routine))
    return KnownAnswer::unavailable;
  const bool is_right = with_element_type(precision, [&]<class Element>(Element) {
    if (!is_lapack) return gemm_is_correct<Element>(tested, name.is_cblas);
    return abi.wide_integers ? getrf_is_correct<Element, std::int64_t>(tested)
                             : getrf_is_correct<Element, std::int32_t>(tested);
  });
  return is_right ? KnownAnswer::right : KnownAnswer::wrong;
}

bool is_call_from_own_abi_probe(std::string_view symbol) {
  if (running_probe == nullptr || running_probe->symbol != symbol) return false;
  return running_probe->has_reached_offblas = true;
}

}  // namespace offblas
