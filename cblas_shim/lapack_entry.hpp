#pragma once

#include "cblas_shim/entry.hpp"
#include "offload/device_blas/lapack_routine.hpp"

namespace offblas {

// The ways into a LAPACK routine: by its Fortran name, and through LAPACKE.

// What a decoder returns is an algorithm, or else a whole routine.
template <class Decoded>
struct RoutineOf {
  using Type = Decoded;
};
template <LapackAlgorithm Algorithm>
struct RoutineOf<Algorithm> {
  using Type = LapackRoutine<Algorithm>;
};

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

  // Each argument arrives as a whole register or stack slot. Without `kTakesWork` the last two of
  // a routine that needs a workspace are not given, and hold anything.
  template <class>
  using Word = std::int64_t;
  template <Listed routine, Precision P, bool kTakesWork>
  static Index lapacke(int layout, Word<Parameters>... raw) {
    return serve_lapacke(id_of(routine), offblas_binding->host, P, kTakesWork, layout, {raw...});
  }

 private:
  using Routine = typename RoutineOf<Decoded>::Type;
  using Words = std::array<std::int64_t, sizeof...(Parameters)>;

  static constexpr Index kQuery = -1;

  [[gnu::noinline]] static void serve_fortran(RoutineId id, const Resolution& host,
                                              Precision precision,
                                              FortranParameter<Parameters>... raw, void* info) {
    const Convention convention{precision, false, host.abi.wide_integers};
    std::array arguments{raw...};
    const auto forward = [&] {
      std::apply([&](auto... each) { call_fortran(host.routine, each..., info); }, arguments);
      return convention.read<Number>(info, 0, 0).value;
    };
    Decoding call(convention, Decoding::kColMajor);
    Decoded algorithm = decoded<decode, Parameters...>(call, convention, raw...);
    if (call.invalid_position()) {
      // The program's xerbla may leave by longjmp, so nothing here may need undoing.
      note_invalid(id, *call.invalid_position(), host);
      forward();
      return;
    }
    const std::optional<Index> result =
        dispatch(Routine(std::move(algorithm)), id, call.handling, host, std::ref(forward));
    if (!result) return;
    if (call.lwork_position) {  // The workspace must begin with its best size.
      arguments[*call.lwork_position - 1] = &kQuery;
      forward();
    }
    std::memcpy(info, &*result, convention.wide_integers ? 8 : 4);
  }

  template <class Parameter>
  static auto as_raw(const std::int64_t& word) {
    if constexpr (std::is_same_v<Parameter, In>) {
      return std::bit_cast<In>(word);
    } else {
      return In{&word};  // As Fortran passes it.
    }
  }

  static Decoded decode_words(Decoding& call, const Convention& convention, const Words& words) {
    return std::apply(
        [&](const auto&... each) {
          return decoded<decode, Parameters...>(call, convention, as_raw<Parameters>(each)...);
        },
        words);
  }

  [[gnu::noinline]] static Index serve_lapacke(RoutineId id, const Resolution& host,
                                               Precision precision, bool takes_work, int layout,
                                               Words words) {
    const Convention convention{precision, false, host.abi.wide_integers};
    Index info = 0;
    const auto forward = [&] {
      const auto routine = reinterpret_cast<Index (*)(int, Word<Parameters>...)>(host.routine);
      const Index raw = std::apply([&](auto... each) { return routine(layout, each...); }, words);
      return info = convention.read<Number>(&raw, 0, 0);
    };
    std::unique_ptr<void, decltype(&std::free)> workspace(nullptr, &std::free);
    if constexpr (requires(Decoded algorithm) { algorithm.workspace; }) {
      if (!takes_work) {
        Decoding query(convention, layout);
        words.back() = kQuery;
        decode_words(query, convention, words);
        if (query.invalid_position()) return forward();
        workspace.reset(std::malloc(query.least_lwork * element_bytes(precision)));
        if (!workspace) return forward();
        words.back() = query.least_lwork;
        words[words.size() - 2] = std::bit_cast<std::int64_t>(workspace.get());
      }
    }
    Decoding call(convention, layout);
    const Decoded algorithm = decode_words(call, convention, words);
    if (call.invalid_position()) return forward();
    const auto run = [&](const offblas::Routine& routine) {
      return dispatch(routine, id, call.handling, host, std::ref(forward));
    };
    const std::optional<Index> result =
        takes_work ? run(Routine(algorithm)) : run(NanChecked(algorithm));
    if (!result) return info;
    if (takes_work && call.lwork_position) {
      words.back() = kQuery;
      forward();
    }
    return *result;
  }
};

}  // namespace offblas
