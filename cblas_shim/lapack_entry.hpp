#pragma once

#include "cblas_shim/entry.hpp"
#include "cblas_shim/steady_order.hpp"
#include "cblas_shim/steady_signs.hpp"
#include "offload/device_blas/composition/composed_routine.hpp"

namespace offblas {

// The C++ entry points of the LAPACK routines that can run on the GPU, for both the Fortran
// interface and the C interface (LAPACKE).

// Adds LAPACKE's NaN check to a routine. LAPACKE returns an error for operands that hold NaN, so
// such calls must go to the host. The GPU path itself detects NaN in what it reads before writing
// any result, so only the other operands are scanned here. If the call is split into smaller calls
// (`is_cut_up`), that detection could come too late, and all operands are scanned.
template <class Decoded>
class NanChecked final : public RoutineOf<Decoded>::Type {
 public:
  explicit NanChecked(const Decoded& decoded)
      : RoutineOf<Decoded>::Type(decoded), algorithm_(decoded) {}

  std::optional<Reason> screen(const HostBlas& host, bool is_cut_up) const override {
    bool has_nan = false;
    const auto look_at = [&](const MatrixView& view) { has_nan |= magnitudes_of(view).has_nan; };
    if constexpr (requires { algorithm_.operands_to_scan_for_nan(); })
      std::ranges::for_each(algorithm_.operands_to_scan_for_nan(), look_at);
    if (is_cut_up) {
      if constexpr (requires { algorithm_.a; }) look_at(algorithm_.a);
      if constexpr (requires { algorithm_.b; }) look_at(algorithm_.b);
      if constexpr (requires { algorithm_.c; }) look_at(algorithm_.c);
    }
    return has_nan ? Reason::unusual_matrix : RoutineOf<Decoded>::Type::screen(host, is_cut_up);
  }

 private:
  const Decoded& algorithm_;
};

// Generates a LAPACK routine's Fortran and LAPACKE entry points from the parameter types of its
// `decode` function, which takes all the Fortran parameters except the last one, `info`.
template <auto decode, class = decltype(decode)>
struct LapackSignature;

template <auto decode, class Decoded, class... Parameters>
struct LapackSignature<decode, Decoded (*)(Decoding&, Parameters...)> {
  template <RoutineIndex routine, Precision P>
  static void fortran(FortranParameter<Parameters>... raw, void* info) {
    // A call that the host's LAPACK makes for itself stays on the host, so decoding it would only
    // cost time. A small least-squares problem makes several.
    if (InsideHostBlas::now()) return call_fortran(offblas_binding->host.routine, raw..., info);
    note_origin(&offblas_binding->host);
    serve_fortran(id_of(routine), offblas_binding->host, P, raw..., info);
  }

  // The LAPACKE entry point, for both the plain name and the _work name (`kTakesWork`). The ABI
  // gives each integer or pointer a whole register or stack slot, and passes reals in separate
  // registers, so one parameter list fits all. Parameters that the actual routine lacks hold
  // garbage.
  template <class>
  using Word = std::int64_t;
  template <RoutineIndex routine, Precision P, bool kTakesWork>
  static Index lapacke(int layout, Word<Parameters>... raw, double first, double second,
                       double third) {
    note_origin(&offblas_binding->host);
    return serve_lapacke(id_of(routine), offblas_binding->host, P, layout,
                         {kTakesWork, {raw...}, {first, second, third}});
  }

 private:
  using Routine = typename RoutineOf<Decoded>::Type;

  // The value of `lwork` that asks LAPACK for the optimal workspace size.
  static constexpr Index kQuery = -1;

  // Gives an algorithm the host's LAPACK if it has a `use_host` member. Some algorithms call the
  // host while the GPU works, to give their vectors the signs that the host would.
  static Decoded with_host(Decoded algorithm, const Resolution& host) {
    if constexpr (requires { algorithm.use_host(host.blas->lapack); })
      algorithm.use_host(host.blas->lapack);
    return algorithm;
  }

  // The raw arguments of a LAPACKE call, after the layout.
  struct LapackeArguments {
    // True for a LAPACKE_*_work name, whose caller passes the workspaces.
    bool takes_work;
    // The integer and pointer arguments, in order.
    std::array<std::int64_t, sizeof...(Parameters)> words;
    // The floating-point argument registers. A float argument occupies the low 32 bits of its
    // double.
    std::array<double, 3> reals;

    // Returns the address of each argument, as Fortran would pass it. A plain LAPACKE name has no
    // workspace arguments, so their sizes are given as INT32_MAX, which passes every check.
    std::array<In, sizeof...(Parameters)> addresses() const {
      static constexpr std::int64_t kAmpleSize = INT32_MAX;
      const std::int64_t* word = words.data();
      const double* real = reals.data();
      const auto next = [&]<class Parameter>(std::type_identity<Parameter>) -> In {
        if constexpr (std::is_same_v<Parameter, List<double>>) return real++;
        if (!takes_work && (std::is_same_v<Parameter, Room> || std::is_same_v<Parameter, RoomSize>))
          return &kAmpleSize;
        constexpr bool kIsAddress =
            std::is_same_v<Parameter, In> || std::is_same_v<Parameter, Selector>;
        return kIsAddress ? std::bit_cast<In>(*word++) : word++;
      };
      return {next(std::type_identity<Parameters>{})...};
    }

    Decoded decode_for(Decoding& call, const Convention& convention) const {
      return std::apply(
          [&](auto... each) {
            return decode_arguments<decode, Parameters...>(call, convention, each...);
          },
          addresses());
    }
  };

  // Decodes and runs a call of a Fortran LAPACK name, and stores its `info`.
  [[gnu::noinline]] static void serve_fortran(RoutineId id, const Resolution& host,
                                              Precision precision,
                                              FortranParameter<Parameters>... raw, void* info) {
    const Convention convention{precision, /*is_cblas=*/false, host.abi.wide_integers};
    std::array arguments{raw...};
    const auto forward = [&] {
      std::apply([&](auto... each) { call_fortran(host.routine, each..., info); }, arguments);
      return convention.read<Number>(info, 0, 0).value;
    };
    Decoding call(convention, Decoding::kColMajor);
    const Decoded algorithm =
        with_host(decode_arguments<decode, Parameters...>(call, convention, raw...), host);
    if (call.invalid_position()) {
      // The program's xerbla error handler may leave by longjmp, so no object here may need a
      // destructor.
      note_invalid(id, *call.invalid_position(), host);
      forward();
      return;
    }
    count_decoded_call<Parameters...>(id, /*is_fortran=*/true, call.lwork_position.value_or(1) - 1);
    const SteadySigns signs(id.index, call, algorithm);
    const SteadyOrder order(id.index, call, algorithm);
    const std::optional<Index> result =
        dispatch(Routine(algorithm), id, call, host, std::ref(forward));
    const Index outcome = result ? *result : convention.read<Number>(info, 0, 0).value;
    signs.settle(algorithm, outcome);
    order.settle(algorithm, outcome, /*was_forwarded=*/!result, *host.blas);
    if (!result) return;
    // LAPACK returns the optimal workspace size in work[0], so have the host answer a workspace
    // query.
    if (call.lwork_position) {
      arguments[*call.lwork_position - 1] = &kQuery;
      const InsideCountedCall inside;
      forward();
    }
    std::memcpy(info, &*result, convention.wide_integers ? 8 : 4);
  }

  // Decodes and runs a call of a LAPACKE name, and returns its `info`. Invalid calls are forwarded,
  // so that the host's LAPACKE reports them.
  [[gnu::noinline]] static Index serve_lapacke(RoutineId id, const Resolution& host,
                                               Precision precision, int layout,
                                               LapackeArguments arguments) {
    const Convention convention{precision, /*is_cblas=*/false, host.abi.wide_integers};
    const bool takes_work = arguments.takes_work;
    auto& words = arguments.words;
    Index info = 0;
    const auto forward = [&] {
      const auto routine =
          reinterpret_cast<Index (*)(int, Word<Parameters>..., double, double, double)>(
              host.routine);
      const Index raw = std::apply([&](auto... each) { return routine(layout, each...); },
                                   std::tuple_cat(words, arguments.reals));
      return info = convention.read<Number>(&raw, 0, 0);
    };
    // An algorithm with a `workspace` member needs one for the steps that the host LAPACK does. A
    // plain LAPACKE name passes none, so allocate the minimum and pass it as the last two
    // parameters.
    std::unique_ptr<void, decltype(&std::free)> workspace(nullptr, &std::free);
    if constexpr (requires(Decoded algorithm) { algorithm.workspace; }) {
      if (!takes_work) {
        Decoding query(convention, layout);
        words.back() = kQuery;
        arguments.decode_for(query, convention);
        if (query.invalid_position()) return forward();
        workspace.reset(std::malloc(query.least_lwork * element_bytes(precision)));
        if (!workspace) return forward();
        words.back() = query.least_lwork;
        words[words.size() - 2] = std::bit_cast<std::int64_t>(workspace.get());
      }
    }
    Decoding call(convention, layout);
    const Decoded algorithm = with_host(arguments.decode_for(call, convention), host);
    if (call.invalid_position()) return forward();
    // The element of `words` that holds `lwork`, if the caller has passed one.
    std::optional<std::ptrdiff_t> lwork;
    if (takes_work && call.lwork_position)
      lwork = static_cast<const std::int64_t*>(arguments.addresses()[*call.lwork_position - 1]) -
              words.data();
    // In the call as it came, the layout precedes the words.
    count_decoded_call<Parameters...>(id, /*is_fortran=*/false, lwork ? *lwork + 1 : 0);
    const auto run = [&](const offblas::Routine& routine) {
      return dispatch(routine, id, call, host, std::ref(forward));
    };
    const SteadySigns signs(id.index, call, algorithm);
    const SteadyOrder order(id.index, call, algorithm);
    const std::optional<Index> result =
        takes_work ? run(Routine(algorithm)) : run(NanChecked(algorithm));
    signs.settle(algorithm, result.value_or(info));
    order.settle(algorithm, result.value_or(info), /*was_forwarded=*/!result, *host.blas);
    if (!result) return info;
    // LAPACK returns the optimal workspace size in work[0], so have the host answer a workspace
    // query.
    if (lwork) {
      words[*lwork] = kQuery;
      const InsideCountedCall inside;
      forward();
    }
    return *result;
  }
};

}  // namespace offblas
