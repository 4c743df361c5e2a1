#pragma once

#include <tuple>

#include "cblas_shim/counted_call.hpp"
#include "cblas_shim/dispatch.hpp"
#include "host/fortran_call.hpp"
#include "offload/device_blas/blas_routine.hpp"
#include "routines/blas/batch.hpp"

namespace offblas {

// The C++ entry points of all BLAS routines that can run on the GPU. Each decodes the raw arguments
// into matrix views and hands those to the Dispatcher, or else forwards the call to the host BLAS.

// Views a decoder's result, either one problem or a batch, as a list of problems.
inline Job as_job(const Problem& problem) { return {&problem, 1}; }
inline Job as_job(const Batch& batch) { return batch.groups; }

// Calls the host BLAS's routine with exactly these arguments.
template <class... Arguments>
void call_host(const Resolution& host, Arguments... arguments) {
  reinterpret_cast<void (*)(Arguments...)>(host.routine)(arguments...);
}

// Converts the raw CBLAS or Fortran arguments to the decoder's parameter types, numbering them from
// 1 for error reports, and calls the decoder. A valid call's flags and sizes are saved in `call`.
template <auto decode, class... Parameters, class... Raw>
auto decode_arguments(Decoding& call, const Convention& convention, Raw... raw) {
  return [&]<int... I>(std::integer_sequence<int, I...>) {
    const auto call_decoder = [&](const Parameters&... arguments) {
      auto result = decode(call, arguments...);
      if (!call.invalid_position()) call.record_leading_arguments(arguments...);
      return result;
    };
    return call_decoder(convention.convert<Parameters>(raw, I + 1)...);
  }
  (std::make_integer_sequence<int, sizeof...(Parameters)>());
}

// Generates a BLAS routine's CBLAS and Fortran entry points from the parameter types of its
// decoder, the function that turns the routine's arguments into a Problem.
template <auto decode, class = decltype(decode)>
struct Signature;

template <auto decode, class Decoded, class... Parameters>
struct Signature<decode, Decoded (*)(Decoding&, Parameters...)> {
  // The entry point of a CBLAS matrix routine, whose first argument is row-major or column-major.
  template <RoutineIndex routine, Precision P>
  static void cblas_matrix(int layout, CblasParameter<Parameters, P>... raw) {
    const auto on_host = [=](const Resolution& host) { call_host(host, layout, raw...); };
    note_origin(&offblas_binding->host);
    enter(routine, P, /*is_cblas=*/true, layout, on_host, raw...);
  }

  // The entry point of a CBLAS level 1 routine, which has no layout argument.
  template <RoutineIndex routine, Precision P>
  static void cblas_vector(CblasParameter<Parameters, P>... raw) {
    const auto on_host = [=](const Resolution& host) { call_host(host, raw...); };
    note_origin(&offblas_binding->host);
    enter(routine, P, /*is_cblas=*/true, Decoding::kColMajor, on_host, raw...);
  }

  template <RoutineIndex routine, Precision P>
  static void fortran(FortranParameter<Parameters>... raw) {
    // Fortran expects a hidden length after the arguments for each character argument. C callers
    // seldom pass those, so call_fortran supplies lengths of 1 instead of copying the caller's.
    const auto on_host = [=](const Resolution& host) { call_fortran(host.routine, raw...); };
    note_origin(&offblas_binding->host);
    enter(routine, P, /*is_cblas=*/false, Decoding::kColMajor, on_host, raw...);
  }

  // The common part of all entry points. `on_host` repeats the original call on the host BLAS.
  template <class OnHost, class... Raw>
  static void enter(RoutineIndex routine, Precision precision, bool is_cblas, int layout,
                    const OnHost& on_host, Raw... raw) {
    const Resolution& host = offblas_binding->host;
    const Convention convention{precision, is_cblas, host.abi.wide_integers};
    const auto forward = [&]() -> Index { return on_host(host), 0; };
    // The program's xerbla error handler may leave by longjmp, so no object here may need a
    // destructor.
    if (!decode_and_run(id_of(routine), host, convention, layout, std::ref(forward), raw...))
      forward();
  }

 private:
  // Decodes the call and runs it, or notes that it is invalid. Returns false if the caller must
  // still forward it to the host BLAS. It is not inlined, so that all precisions and names share
  // the code.
  template <class... Raw>
  [[gnu::noinline]] static bool decode_and_run(RoutineId id, const Resolution& host,
                                               Convention convention, int layout,
                                               const std::function<Index()>& forward, Raw... raw) {
    count_decoded_call<Parameters...>(id, /*is_fortran=*/!convention.is_cblas);
    Decoding call(convention, layout);
    try {
      const Decoded problems = decode_arguments<decode, Parameters...>(call, convention, raw...);
      if (!call.invalid_position()) {
        dispatch(BlasRoutine(as_job(problems)), id, call, host, forward);
        return true;
      }
    } catch (const std::bad_alloc&) {
      // Only decoding a batched call allocates memory, and it does so before anything is computed,
      // so the call can still be forwarded whole.
      if (host.routine != nullptr) return false;
      end_program(id.name, "there is no memory for its groups");
    }
    note_invalid(id, *call.invalid_position(), host);
    return host.routine == nullptr;
  }
};

// The C++ type of a matrix element in precision P.
template <Precision P>
using ElementOf =
    std::tuple_element_t<index_of(P),
                         std::tuple<float, double, std::complex<float>, std::complex<double>>>;

// The entry point of a dot product that returns its result by value, used only if no host library
// has the routine. The decoder takes the address for the result as its last argument.
template <auto decode, RoutineIndex routine, Precision P, bool IsCblas>
struct ReturningDot {
  using Int = std::conditional_t<IsCblas, std::int64_t, In>;

  static ElementOf<P> call(Int n, In x, Int incx, In y, Int incy) {
    ElementOf<P> result{};
    const auto no_host = [](const Resolution&) {};
    note_origin(/*host=*/nullptr);
    Signature<decode>::enter(routine, P, IsCblas, Decoding::kColMajor, no_host, n, x, incx, y, incy,
                             In{&result});
    return result;
  }
};

}  // namespace offblas
