#include "cblas_shim/serial_shares.hpp"

#include <complex>

#include "cblas_shim/process.hpp"
#include "cblas_shim/short_cut.hpp"
#include "offload/dispatch/serial_allowance.hpp"

// The two entries of entry_before_stand_in, for a length that is passed by value and by address.
extern "C" [[gnu::visibility("hidden")]] const char offblas_before_cblas_stand_in[],
    offblas_before_fortran_stand_in[];

// clang-format off
#define BEFORE_STAND_IN(name, by_address)                                                   \
  asm(".pushsection .text\n.globl " #name "\n.hidden " #name "\n.p2align 4\n" #name ":\n"   \
      ".cfi_startproc\n" OFFBLAS_LANDING_PAD "offblas_jump_unless_long " #by_address "\n2: " \
      OFFBLAS_ENTER_CXX(offblas_counter_address) ".cfi_endproc\n.popsection")
extern "C" { [[gnu::used, gnu::visibility("hidden")]] constinit const void* offblas_counter_address = offblas_to_counter; }
BEFORE_STAND_IN(offblas_before_cblas_stand_in, 0);
BEFORE_STAND_IN(offblas_before_fortran_stand_in, 1);
// clang-format on

namespace offblas {
namespace {

// The stand-ins for the routines of one element type, with CBLAS or with Fortran arguments.
template <class Element, bool kIsCblas>
struct StandIns {
  using Int = std::conditional_t<kIsCblas, std::int64_t, In>;
  // Only CBLAS passes a scalar by value, and only a real one.
  using Alpha = std::conditional_t<kIsCblas && std::is_floating_point_v<Element>, Element, In>;

  static void axpy(Int n, Alpha alpha, In x, Int incx, In y, Int incy) {
    const Resolution& host = offblas_binding->host;
    const auto add = [&](Int length, In x_share, In y_share) {
      call_host(host, length, alpha, x_share, incx, y_share, incy);
    };
    if (!run_shares(host, n, x, incx, y, incy, add)) add(n, x, y);
  }

  static Element dot(Int n, In x, Int incx, In y, Int incy) {
    const Resolution& host = offblas_binding->host;
    const auto routine = reinterpret_cast<decltype(&dot)>(host.routine);
    Element sum = 0;
    const auto add = [&](Int length, In x_share, In y_share) {
      sum += routine(length, x_share, incx, y_share, incy);
    };
    return run_shares(host, n, x, incx, y, incy, add) ? sum : routine(n, x, incx, y, incy);
  }

  // CBLAS's complex dot products, which store their result through a pointer.
  static void dot_sub(Int n, In x, Int incx, In y, Int incy, Element* result) {
    const Resolution& host = offblas_binding->host;
    Element sum = 0;
    const auto add = [&](Int length, In x_share, In y_share) {
      Element part = 0;
      call_host(host, length, x_share, incx, y_share, incy, &part);
      sum += part;
    };
    if (!run_shares(host, n, x, incx, y, incy, add))
      return call_host(host, n, x, incx, y, incy, result);
    *result = sum;
  }

 private:
  // Calls `run(length, x, y)` for each thread's share of the vectors, and returns true. Returns
  // false at once if the call should go to the host as it is.
  static bool run_shares(const Resolution& host, Int n, In x, Int incx, In y, Int incy,
                         const auto& run) {
    const Convention convention{Precision::f64, kIsCblas, host.abi.wide_integers};
    const auto value = [&](Int raw) -> Index { return convention.convert<Number>(raw, 0); };
    const Index length = value(n);
    if (length <= kLongestUnsharedVector || value(incx) != 1 || value(incy) != 1) return false;
    const Index threads = host.openblas_threads();
    // OpenBLAS would divide a longer share again.
    if (length > threads * kLongestUnsharedVector || Process::get().mode() == Mode::host ||
        !SerialAllowance::take(2 * length * Index{sizeof(Element)}))
      return false;
    for (Index done = 0, thread = 0; done < length; ++thread) {
      // On a little-endian CPU, the host reads the right value with integers of either width.
      const std::int64_t share = ceil_div(length - done, threads - thread);
      const auto at = [&](In vector) { return static_cast<const Element*>(vector) + done; };
      if constexpr (kIsCblas) {
        run(share, at(x), at(y));
      } else {
        run(&share, at(x), at(y));
      }
      done += share;
    }
    return true;
  }
};

// OpenBLAS shares dot products only in double precision.
template <bool kIsCblas>
const void* stand_in_for(std::string_view routine) {
  using Complex = StandIns<std::complex<double>, kIsCblas>;
  const auto address = [](auto* function) { return reinterpret_cast<const void*>(function); };
  if (routine == "saxpy") return address(&StandIns<float, kIsCblas>::axpy);
  if (routine == "daxpy") return address(&StandIns<double, kIsCblas>::axpy);
  if (routine == "caxpy") return address(&StandIns<std::complex<float>, kIsCblas>::axpy);
  if (routine == "zaxpy") return address(&Complex::axpy);
  if (routine == "ddot") return address(&StandIns<double, kIsCblas>::dot);
  if (!routine.starts_with("zdot")) return nullptr;
  return kIsCblas ? address(&Complex::dot_sub) : address(&Complex::dot);
}

}  // namespace

const void* serial_stand_in(const Binding& binding) {
  if (binding.host.openblas_threads == nullptr || binding.host.abi.returns_by_pointer)
    return nullptr;
  const SymbolName name(symbol_of(binding.stub).name);
  return name.is_cblas ? stand_in_for<true>(name.routine) : stand_in_for<false>(name.routine);
}

const void* entry_before_stand_in(const Binding& binding) {
  return SymbolName(symbol_of(binding.stub).name).is_cblas ? offblas_before_cblas_stand_in
                                                           : offblas_before_fortran_stand_in;
}

}  // namespace offblas
