#pragma once

#include <tuple>

#include "cblas_shim/batch.hpp"
#include "cblas_shim/binding.hpp"
#include "cblas_shim/dispatch.hpp"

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
    return decode(call, convention.convert<Parameters>(raw, I + 1)...);
  }
  (std::make_integer_sequence<int, sizeof...(Parameters)>());
}

// The entry points that a decoder's parameters imply.
template <auto decode, class = decltype(decode)>
struct Signature;

template <auto decode, class Decoded, class... Parameters>
struct Signature<decode, Decoded (*)(Decoding&, Parameters...)> {
  template <Routine routine, Precision P>
  static void cblas_matrix(int layout, CblasParameter<Parameters, P>... raw) {
    const Resolution& host = offblas_binding->host;
    const Convention convention{P, true, host.abi.wide_integers};
    enter(
        routine, host, convention, layout, [=, &host] { call_host(host, layout, raw...); }, raw...);
  }

  template <Routine routine, Precision P>
  static void cblas_vector(CblasParameter<Parameters, P>... raw) {
    const Resolution& host = offblas_binding->host;
    const Convention convention{P, true, host.abi.wide_integers};
    enter(
        routine, host, convention, Decoding::kColMajor, [=, &host] { call_host(host, raw...); },
        raw...);
  }

  template <Routine routine, Precision P>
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
  static void enter(Routine routine, const Resolution& host, Convention convention, int layout,
                    Forward forward, Raw... raw) {
    std::optional<HostCall> timed;
    const Next next = serve(routine, host, convention, layout, timed, raw...);
    if (next == Next::forward) {
      const InsideHostBlas inside;
      forward();
    } else if (next == Next::forward_invalid) {
      forward();  // The program's xerbla may leave by longjmp, so nothing here may need undoing.
    }
    if (timed) timed->finish();
  }

 private:
  enum class Next { nothing, forward, forward_invalid };

  // One copy serves every spelling.
  template <class... Raw>
  [[gnu::noinline]] static Next serve(Routine routine, const Resolution& host,
                                      Convention convention, int layout,
                                      std::optional<HostCall>& timed, Raw... raw) {
    Decoding call(convention.precision, layout);
    try {
      const Decoded problems = decoded<decode, Parameters...>(call, convention, raw...);
      if (!call.invalid_position()) {
        return dispatch(routine, as_job(problems), call.handling, host, timed) ? Next::nothing
                                                                               : Next::forward;
      }
    } catch (const std::exception&) {  // Only a batch allocates.
      if (host.routine != nullptr) return Next::forward;
      end_program(name_of(routine), "there is no memory for its groups");
    }
    note_invalid(routine, *call.invalid_position(), host);
    return host.routine != nullptr ? Next::forward_invalid : Next::nothing;
  }
};

template <Precision P>
using ElementOf =
    std::tuple_element_t<index_of(P),
                         std::tuple<float, double, std::complex<float>, std::complex<double>>>;

// A dot product that returns its result, where no library has one. Its decoder takes the place for
// the result last.
template <auto decode, Routine routine, Precision P, bool IsCblas>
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
