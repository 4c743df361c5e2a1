// Expands the list of LAPACK routines into every exported name.

#include "cblas_shim/entry.hpp"
#include "cblas_shim/lapack.hpp"
#include "cblas_shim/process.hpp"
#include "cblas_shim/stubs.hpp"

namespace offblas {

template <auto decode, class = decltype(decode)>
struct SolverSignature;

template <auto decode, class... Parameters>
struct SolverSignature<decode, Solver (*)(Decoding&, Parameters...)> {
  template <Routine routine, Precision P>
  static void fortran(FortranParameter<Parameters>... raw, void* info) {
    const Resolution& host = offblas_binding->host;
    const Convention convention{P, false, host.abi.wide_integers};
    // The program's xerbla may leave by longjmp, so nothing here may need undoing.
    if ((Process::get().ignores_small_calls() && is_small(convention, raw...)) ||
        !serve(routine, host, convention, raw..., info)) {
      call_host(host, raw..., info, std::size_t{1});
    }
  }

 private:
  // Sizes come before the first array.
  static bool is_small(const Convention& convention, FortranParameter<Parameters>... raw) {
    bool is_size = true;
    return (... && [&] {
      is_size &= !std::is_same_v<Parameters, In>;
      return !is_size || !std::is_same_v<Parameters, Number> ||
             convention.read<Number>(raw, 0, 0) < kSmallestUsefulOrder;
    }());
  }

  // False leaves the call to be forwarded.
  [[gnu::noinline]] static bool serve(Routine routine, const Resolution& host,
                                      Convention convention, FortranParameter<Parameters>... raw,
                                      void* info) {
    const auto set_info = [&](Index value) {
      std::memcpy(info, &value, convention.wide_integers ? 8 : 4);
    };
    if (InsideHostBlas::now()) return false;
    Decoding call(convention.precision, Decoding::kColMajor);
    Solver solver = decoded<decode, Parameters...>(call, convention, raw...);
    solver.factors.pivots.is_wide = convention.wide_integers;
    if (call.invalid_position()) {
      note_invalid(routine, *call.invalid_position(), host);
      return false;
    }
    const auto forward = [&](auto... arguments) {
      call_host(host, arguments..., info, std::size_t{1});
    };
    const auto forward_as_is = [&] {
      forward(raw...);
      return convention.read<Number>(info, 0, 0).value;
    };
    const auto result =
        run_solver(routine, solver, call.handling, *host.blas, std::ref(forward_as_is));
    if (!result) return true;
    if (solver.factors.work.data != nullptr) {
      // The workspace must begin with its best size. Its own size is the last parameter.
      static constexpr Index kQuery = -1;
      std::array arguments{raw...};
      arguments.back() = &kQuery;
      std::apply(forward, arguments);
    }
    set_info(*result);
    return true;
  }
};

// clang-format off
#define SOLVER(symbol, name, p, decoder)                                                    \
  OFFBLAS_EXPORT_AS(symbol, lapack, "", SolverSignature<decoder>::fortran<Routine::name, Precision::p>)
#define EXPORT(name, p, decoder) FORTRAN_NAMES(SOLVER, name, name, p, decoder)
OFFBLAS_SOLVERS(EXPORT)
// clang-format on

}  // namespace offblas
