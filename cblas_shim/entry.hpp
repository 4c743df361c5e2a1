#pragma once

#include <tuple>

#include "cblas_shim/counted_call.hpp"
#include "cblas_shim/dispatch.hpp"
#include "offload/device_blas/blas_routine.hpp"
#include "routines/blas/batch.hpp"

namespace offblas {

// The one way through every BLAS routine that has a device path: decode, dispatch, and else
// forward.

inline Job as_job(const Problem& problem) { return {&problem, 1}; }
inline Job as_job(const Batch& batch) { return batch.groups; }

template <class... Arguments>
void call_host(const Resolution& host, Arguments... arguments) {
  reinterpret_cast<void (*)(Arguments...)>(host.routine)(arguments...);
}

template <auto decode, class... Parameters, class... Raw>
auto decoded(Decoding& call, const Convention& convention, Raw... raw) {
  return [&]<int... I>(std::integer_sequence<int, I...>) {
    const auto from = [&](const Parameters&... arguments) {
      auto result = decode(call, arguments...);
      if (!call.invalid_position()) call.note_leading(arguments...);
      return result;
    };
    return from(convention.convert<Parameters>(raw, I + 1)...);
  }
  (std::make_integer_sequence<int, sizeof...(Parameters)>());
}

// The entry points that a decoder's parameters imply.
template <auto decode, class = decltype(decode)>
struct Signature;

template <auto decode, class Decoded, class... Parameters>
struct Signature<decode, Decoded (*)(Decoding&, Parameters...)> {
  template <Listed routine, Precision P>
  static void cblas_matrix(int layout, CblasParameter<Parameters, P>... raw) {
    const Resolution& host = offblas_binding->host;
    const Convention convention{P, true, host.abi.wide_integers};
    enter(
        routine, host, convention, layout, [=, &host] { call_host(host, layout, raw...); }, raw...);
  }

  template <Listed routine, Precision P>
  static void cblas_vector(CblasParameter<Parameters, P>... raw) {
    const Resolution& host = offblas_binding->host;
    const Convention convention{P, true, host.abi.wide_integers};
    enter(
        routine, host, convention, Decoding::kColMajor, [=, &host] { call_host(host, raw...); },
        raw...);
  }

  template <Listed routine, Precision P>
  static void fortran(FortranParameter<Parameters>... raw) {
    const Resolution& host = offblas_binding->host;
    const Convention convention{P, false, host.abi.wide_integers};
    // Fortran passes the length of each flag at the end. C callers seldom do, so ours are fresh.
    constexpr std::size_t kOne = 1;
    enter(
        routine, host, convention, Decoding::kColMajor,
        [=, &host] { call_host(host, raw..., kOne, kOne, kOne, kOne); }, raw...);
  }

  template <class Forward, class... Raw>
  static void enter(Listed routine, const Resolution& host, Convention convention, int layout,
                    Forward forward, Raw... raw) {
    const auto without_info = [&]() -> Index { return forward(), 0; };
    // The program's xerbla may leave by longjmp, so nothing here may need undoing.
    if (!serve(id_of(routine), host, convention, layout, std::ref(without_info), raw...)) forward();
  }

 private:
  // One copy serves every spelling. False leaves the call to be forwarded.
  template <class... Raw>
  [[gnu::noinline]] static bool serve(RoutineId id, const Resolution& host, Convention convention,
                                      int layout, const std::function<Index()>& forward,
                                      Raw... raw) {
    count_decoded_call<Parameters...>(id, !convention.is_cblas);
    Decoding call(convention, layout);
    try {
      const Decoded problems = decoded<decode, Parameters...>(call, convention, raw...);
      if (!call.invalid_position()) {
        dispatch(BlasRoutine(as_job(problems)), id, call, host, forward);
        return true;
      }
    } catch (const std::bad_alloc&) {  // Only a batch allocates, and before it has begun.
      if (host.routine != nullptr) return false;
      end_program(id.name, "there is no memory for its groups");
    }
    note_invalid(id, *call.invalid_position(), host);
    return host.routine == nullptr;
  }
};

template <Precision P>
using ElementOf =
    std::tuple_element_t<index_of(P),
                         std::tuple<float, double, std::complex<float>, std::complex<double>>>;

// A dot product that returns its result, where no library has one. Its decoder takes the place for
// the result last.
template <auto decode, Listed routine, Precision P, bool IsCblas>
struct ReturningDot {
  using Int = std::conditional_t<IsCblas, std::int64_t, In>;

  static ElementOf<P> call(Int n, In x, Int incx, In y, Int incy) {
    const Resolution& host = offblas_binding->host;
    ElementOf<P> result{};
    Signature<decode>::enter(
        routine, host, {P, IsCblas, host.abi.wide_integers}, Decoding::kColMajor, [] {}, n, x, incx,
        y, incy, In{&result});
    return result;
  }
};

}  // namespace offblas
