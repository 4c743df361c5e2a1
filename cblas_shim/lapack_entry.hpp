#pragma once

#include "cblas_shim/entry.hpp"
#include "cblas_shim/steady_signs.hpp"
#include "offload/device_blas/lapack_routine.hpp"

namespace offblas {

// The ways into a LAPACK routine: by its Fortran name, and through LAPACKE.

// LAPACKE refuses operands that hold NaN, so those calls must stay the host's. The device finds NaN
// in what it reads, in time unless the call has been cut up.
template <class Decoded>
class NanChecked final : public RoutineOf<Decoded>::Type {
 public:
  explicit NanChecked(const Decoded& decoded)
      : RoutineOf<Decoded>::Type(decoded), decoded_(decoded) {}

  std::optional<Reason> screen(const HostBlas& host, bool is_cut_up) const override {
    bool has_nan = false;
    const auto look_at = [&](const MatrixView& view) { has_nan |= magnitudes_of(view).has_nan; };
    if constexpr (requires { decoded_.unscreened(); })
      std::ranges::for_each(decoded_.unscreened(), look_at);
    if (is_cut_up) {
      if constexpr (requires { decoded_.a; }) look_at(decoded_.a);
      if constexpr (requires { decoded_.b; }) look_at(decoded_.b);
      if constexpr (requires { decoded_.c; }) look_at(decoded_.c);
    }
    return has_nan ? Reason::unusual_matrix : RoutineOf<Decoded>::Type::screen(host, is_cut_up);
  }

 private:
  const Decoded& decoded_;
};

// The entry points that a `decode` implies. That leaves out the last parameter, `info`.
template <auto decode, class = decltype(decode)>
struct LapackSignature;

template <auto decode, class Decoded, class... Parameters>
struct LapackSignature<decode, Decoded (*)(Decoding&, Parameters...)> {
  template <Listed routine, Precision P>
  static void fortran(FortranParameter<Parameters>... raw, void* info) {
    serve_fortran(id_of(routine), offblas_binding->host, P, raw..., info);
  }

  // Each argument arrives as a whole register or stack slot, and the reals in registers of their
  // own. Those that a routine or its name without `kTakesWork` does not have hold anything.
  template <class>
  using Word = std::int64_t;
  template <Listed routine, Precision P, bool kTakesWork>
  static Index lapacke(int layout, Word<Parameters>... raw, double first, double second,
                       double third) {
    return serve_lapacke(id_of(routine), offblas_binding->host, P, layout,
                         {kTakesWork, {raw...}, {first, second, third}});
  }

 private:
  using Routine = typename RoutineOf<Decoded>::Type;

  static constexpr Index kQuery = -1;

  // Some algorithms ask the host's LAPACK for its signs while the device works.
  static Decoded with_host(Decoded algorithm, const Resolution& host) {
    if constexpr (requires { algorithm.use_host(host.blas->lapack); })
      algorithm.use_host(host.blas->lapack);
    return algorithm;
  }

  struct LapackeArguments {
    bool takes_work;
    std::array<std::int64_t, sizeof...(Parameters)> words;
    std::array<double, 3> reals;  // A float lies in the low half.

    // As Fortran passes them. Without `takes_work`, every workspace is large enough.
    std::array<In, sizeof...(Parameters)> addresses() const {
      static constexpr std::int64_t kAmple = INT32_MAX;
      const std::int64_t* word = words.data();
      const double* real = reals.data();
      const auto next = [&]<class Parameter>(std::type_identity<Parameter>) -> In {
        if constexpr (std::is_same_v<Parameter, List<double>>) return real++;
        if (!takes_work && (std::is_same_v<Parameter, Room> || std::is_same_v<Parameter, RoomSize>))
          return &kAmple;
        return std::is_same_v<Parameter, In> ? std::bit_cast<In>(*word++) : word++;
      };
      return {next(std::type_identity<Parameters>{})...};
    }

    Decoded decode_for(Decoding& call, const Convention& convention) const {
      return std::apply(
          [&](auto... each) { return decoded<decode, Parameters...>(call, convention, each...); },
          addresses());
    }
  };

  [[gnu::noinline]] static void serve_fortran(RoutineId id, const Resolution& host,
                                              Precision precision,
                                              FortranParameter<Parameters>... raw, void* info) {
    count_decoded_call<Parameters...>(id, /*is_fortran=*/true);
    const Convention convention{precision, false, host.abi.wide_integers};
    std::array arguments{raw...};
    const auto forward = [&] {
      std::apply([&](auto... each) { call_fortran(host.routine, each..., info); }, arguments);
      return convention.read<Number>(info, 0, 0).value;
    };
    Decoding call(convention, Decoding::kColMajor);
    const Decoded algorithm =
        with_host(decoded<decode, Parameters...>(call, convention, raw...), host);
    if (call.invalid_position()) {
      // The program's xerbla may leave by longjmp, so nothing here may need undoing.
      note_invalid(id, *call.invalid_position(), host);
      forward();
      return;
    }
    const SteadySigns signs(id.index, call, algorithm);
    const std::optional<Index> result =
        dispatch(Routine(algorithm), id, call, host, std::ref(forward));
    signs.settle(algorithm, result ? *result : convention.read<Number>(info, 0, 0).value);
    if (!result) return;
    if (call.lwork_position) {  // The workspace must begin with its best size.
      arguments[*call.lwork_position - 1] = &kQuery;
      const InsideCountedCall inside;
      forward();
    }
    std::memcpy(info, &*result, convention.wide_integers ? 8 : 4);
  }

  [[gnu::noinline]] static Index serve_lapacke(RoutineId id, const Resolution& host,
                                               Precision precision, int layout,
                                               LapackeArguments arguments) {
    count_decoded_call<Parameters...>(id, /*is_fortran=*/false);
    const Convention convention{precision, false, host.abi.wide_integers};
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
    // The host's share of such a routine needs a workspace, which is its last two parameters.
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
    const auto run = [&](const offblas::Routine& routine) {
      return dispatch(routine, id, call, host, std::ref(forward));
    };
    const SteadySigns signs(id.index, call, algorithm);
    const std::optional<Index> result =
        takes_work ? run(Routine(algorithm)) : run(NanChecked(algorithm));
    signs.settle(algorithm, result.value_or(info));
    if (!result) return info;
    if (takes_work && call.lwork_position) {
      const In lwork = arguments.addresses()[*call.lwork_position - 1];
      words[static_cast<const std::int64_t*>(lwork) - words.data()] = kQuery;
      const InsideCountedCall inside;
      forward();
    }
    return *result;
  }
};

}  // namespace offblas
