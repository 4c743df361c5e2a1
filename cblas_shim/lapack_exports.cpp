// Expands the list of LAPACK routines into every exported name.

#include "all_routines.inc"
#include "cblas_shim/short_cut.hpp"

namespace offblas {

// The entry point that an algorithm's `decode` implies. That leaves out the last parameter, `info`.
template <LapackAlgorithm Algorithm, class = decltype(&Algorithm::decode)>
struct LapackSignature;

template <LapackAlgorithm Algorithm, class... Parameters>
struct LapackSignature<Algorithm, Algorithm (*)(Decoding&, Parameters...)> {
  template <Listed routine, Precision P>
  static void fortran(FortranParameter<Parameters>... raw, void* info) {
    serve(id_of(routine), offblas_binding->host, P, raw..., info);
  }

 private:
  [[gnu::noinline]] static void serve(RoutineId id, const Resolution& host, Precision precision,
                                      FortranParameter<Parameters>... raw, void* info) {
    const Convention convention{precision, false, host.abi.wide_integers};
    std::array arguments{raw...};
    const auto forward = [&] {
      std::apply([&](auto... each) { call_fortran(host.routine, each..., info); }, arguments);
      return convention.read<Number>(info, 0, 0).value;
    };
    Decoding call(convention, Decoding::kColMajor);
    Algorithm algorithm = decoded<&Algorithm::decode, Parameters...>(call, convention, raw...);
    if (call.invalid_position()) {
      // The program's xerbla may leave by longjmp, so nothing here may need undoing.
      note_invalid(id, *call.invalid_position(), host);
      forward();
      return;
    }
    const std::optional<Index> result =
        dispatch(LapackRoutine(std::move(algorithm)), id, call.handling, host, std::ref(forward));
    if (!result) return;
    if (call.lwork_position) {  // The workspace must begin with its best size.
      static constexpr Index kQuery = -1;
      arguments[*call.lwork_position - 1] = &kQuery;
      forward();
    }
    std::memcpy(info, &*result, convention.wide_integers ? 8 : 4);
  }
};

// clang-format off
#define SPELLING(symbol, name, p, flags, sizes, Algorithm)                                  \
  OFFBLAS_EXPORT_WITH(symbol, lapack, Algorithm::kHostRoutines,                             \
                      OFFBLAS_LAPACK_SHORT_CUT(flags, sizes),                               \
                      LapackSignature<Algorithm>::fortran<Listed::name, Precision::p>)
#define EXPORT(name, p, flags, sizes, Algorithm)                                            \
  static_assert(begins_with(Algorithm::decode, flags, sizes), #name " has other flags or sizes"); \
  FORTRAN_NAMES(SPELLING, name, name, p, flags, sizes, Algorithm)
OFFBLAS_LAPACK(EXPORT)
// clang-format on

}  // namespace offblas
