// Exports scopy, dcopy, ccopy and zcopy under all their CBLAS and Fortran names. They never use the
// GPU, but long strided copies may be shared among several CPU threads.

#include "cblas_shim/process.hpp"
#include "cblas_shim/short_cut.hpp"

namespace offblas {
namespace {

// The C++ entry point of ?copy in precision P, with CBLAS or Fortran arguments.
template <Precision P, bool kIsCblas>
struct CopySignature {
  using Int = std::conditional_t<kIsCblas, std::int64_t, In>;

  static void call(Int n, In x, Int incx, In y, Int incy) {
    const Resolution& host = offblas_binding->host;
    const Convention convention{P, kIsCblas, host.abi.wide_integers};
    const auto vector = [&](In data, Int increment) {
      return Decoding(convention, Decoding::kColMajor)
          .unchecked_vector(data, convention.convert<Number>(n, 0),
                            convention.convert<Number>(increment, 0));
    };
    const auto forward = [&] { call_host(host, n, x, incx, y, incy); };
    const MatrixView from = vector(x, incx), to = vector(y, incy);
    if (!may_spread(from, to)) return forward();
    Process& process = Process::get();
    process.strided_copier().copy(from, to, process.mode(), host.blas->kind, std::ref(forward));
  }
};

}  // namespace

// clang-format off
#define COPY_ENTRY(symbol, p, form, is_cblas)                                               \
  OFFBLAS_EXPORT_AS(symbol, spreads, OFFBLAS_COPY_SHORT_CUT(form), CopySignature<Precision::p, is_cblas>::call)
#define EXPORT_COPY(name, p, ...)                                                           \
  CBLAS_NAMES(COPY_ENTRY, name, p, cblas_vector, true) FORTRAN_NAMES(COPY_ENTRY, name, p, fortran, false)
OFFBLAS_COPIES(EXPORT_COPY)
// clang-format on

}  // namespace offblas
