// Exports the LINPACK routines that R and its packages call, each with the assembly fast path for
// small calls in front of its C++ entry point.

#include "cblas_shim/entry.hpp"
#include "cblas_shim/short_cut.hpp"
#include "routines/linpack/dpofa.hpp"
#include "routines/linpack/dqrdc2.hpp"
#include "routines/linpack/dqrsl.hpp"
#include "routines/linpack/dtrsl.hpp"

namespace offblas {
namespace {

// The host library whose LAPACK computes the parts of all LINPACK calls, or null if there is none.
// It is looked for at the first large call. If threads race to do so, the first result is kept.
const HostBlas* lapack_for_linpack(void* linpack_routine) noexcept try {
  static constinit std::atomic<const HostBlas*> found = nullptr;
  static constinit std::atomic<bool> has_looked = false;
  if (has_looked) return found;
  const ThreadStateGuard guard;
  const InsideHostBlas inside;
  const Inside<CallContext::host_search> searching;
  const HostBlas* fresh =
      find_lapack_for(linpack_routine, Process::get().settings(), kLapackForLinpack);
  if (const HostBlas* none = nullptr; !found.compare_exchange_strong(none, fresh)) delete fresh;
  has_looked = true;
  return found;
} catch (const std::exception&) {
  return nullptr;  // Memory has run out, so this call goes to the program's own routine.
}

// Generates a LINPACK routine's entry point from the parameter types of its `decode` function,
// which takes all the Fortran parameters except a last `info`.
template <auto decode, class = decltype(decode)>
struct LinpackSignature;

template <auto decode, class Decoded, class... Parameters>
struct LinpackSignature<decode, Decoded (*)(Decoding&, Parameters...)> {
  // If the routine has no `info`, that argument holds garbage, which is only passed on.
  template <RoutineIndex routine, std::uint8_t kFirstSize, std::uint8_t kSizes, bool kHasInfo>
  static void fortran(FortranParameter<Parameters>... raw, void* info) {
    note_origin(/*host=*/nullptr);
    count_decoded_call(
        {.routine = static_cast<std::uint16_t>(routine),
         .first_size = kFirstSize,
         .sizes = kSizes,
         .by_address = true,
         .lwork = 0},
        reinterpret_cast<const void*>(&UndecodedCall<sizeof...(Parameters) + 1>::small_entry));
    Resolution host = offblas_binding->host;
    const auto forward = [&] { return call_fortran(host.routine, raw..., info), Index{0}; };
    const Convention convention{Precision::f64, /*is_cblas=*/false, /*wide_integers=*/false};
    Decoding call(convention, Decoding::kColMajor);
    const Decoded algorithm = decode_arguments<decode, Parameters...>(call, convention, raw...);
    // LINPACK does not check its arguments, so its own routine decides what an odd call means.
    if (call.invalid_position()) return static_cast<void>(forward());
    const auto& task = typename RoutineOf<Decoded>::Type(algorithm);
    if (!plainly_for_host(task.work(), Process::get().mode()))
      host.blas = lapack_for_linpack(host.routine);
    if (host.blas == nullptr) return static_cast<void>(forward());
    const std::optional<Index> result =
        dispatch(task, id_of(routine), call, host, std::ref(forward));
    if (kHasInfo && result) Integers{info}.set(0, *result);
  }
};

}  // namespace

// clang-format off
#define EXPORT_LINPACK(name, first_size, sizes, has_info, Algorithm)                        \
  OFFBLAS_EXPORT_WITH(name##_, linpack, "",                                                 \
    OFFBLAS_LAPACK_SHORT_CUT(fortran, first_size, sizes),                                   \
    LinpackSignature<+Algorithm::decode>::fortran<RoutineIndex::name, first_size, sizes, has_info>)
OFFBLAS_LINPACK(EXPORT_LINPACK)
// clang-format on

}  // namespace offblas
