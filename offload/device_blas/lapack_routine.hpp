#pragma once

#include "offload/device_blas/blas_routine.hpp"

namespace offblas {

// What most routines' `run` returns: one result, and the equations that it must satisfy.
struct CheckedResult {
  Sealed result;
  std::vector<Equation> equations;
};

// Whether an algorithm has a member `check`. It needs one only if there is more to verify than its
// equations, such as the pivots.
template <class A>
concept HasOwnCheck = requires {
  &A::check;
};

// All that a LAPACK routine must say of itself. routines/triangular/trtri.hpp is the shortest
// example, and docs/architecture.md lists the optional members.
template <class A>
concept LapackAlgorithm = requires(const A& algorithm, Stream& stream, Commit& commit,
                                   const Progress& progress, const HostBlas& host) {
  // The matrix whose size decides the widths of the blocks and strips.
  { algorithm.a } -> std::convertible_to<MatrixView>;
  // The names of the host's LAPACK routines that `finish` calls, with blanks between them.
  { A::kHostRoutines } -> std::convertible_to<const char*>;
  // The flops and bytes of each stage, for the host's predicted time and for the report.
  { algorithm.work() } -> std::convertible_to<std::span<const Work>>;
  // `run` uploads and computes, the equations of the check included. `write` commits the results.
  algorithm.write(commit, algorithm.run(stream));
  requires HasOwnCheck<A> || std::same_as<decltype(algorithm.run(stream)), CheckedResult>;
  // After a fault, `finish` has the host go on from the columns that were written, and returns
  // LAPACK's `info`.
  { algorithm.finish(progress, host) } -> std::same_as<Index>;
};

// The base of an algorithm that writes its result by `write_atomically`. After a fault nothing
// counts as written and the host gets the original call, so there is nothing to finish.
struct AtomicAlgorithm {
  static constexpr const char* kHostRoutines = "";

  static Index finish(const Progress& /*progress*/, const HostBlas& /*host*/) { return 0; }
};

// A LAPACK routine whose operands are uploaded once, stay on the device for all its steps, and are
// downloaded once. This base has all that does not depend on the algorithm's type.
class LapackRoutineBase : public Routine {
 public:
  bool is_lapack() const final { return true; }
  std::optional<DevicePlan> plan(const DeviceState& device, int copy_threads) const final;
  std::optional<Reason> run(DeviceJob& job, const DevicePlan& plan) const final;

 private:
  virtual const MatrixView& matrix() const = 0;

  // Runs the algorithm, checks its result, and writes that if it is right.
  virtual Verdict emit(Stream& stream, Commit& commit, bool flushes_subnormals) const = 0;

  std::pair<MemoryPlan, StreamCost> dry_run(const Blocking& blocking) const;
};

template <LapackAlgorithm Algorithm>
class LapackRoutine : public LapackRoutineBase {
 public:
  explicit LapackRoutine(Algorithm algorithm) : algorithm_(std::move(algorithm)) {}

  std::span<const Work> work() const override { return work_; }

  RequiredKernels kernels() const override {
    ProgramSet programs = program_set(ProgramId::multiply, ProgramId::factorisations);
    if constexpr (requires { Algorithm::kOwnProgram; })
      programs.set(index_of(Algorithm::kOwnProgram));
    return {matrix().precision, programs};
  }

  std::optional<Reason> screen(const HostBlas& host, bool /*is_cut_up*/) const override {
    if constexpr (requires { algorithm_.is_plainly_unusual(host); }) {
      if (algorithm_.is_plainly_unusual(host)) return Reason::unusual_matrix;
    }
    return std::nullopt;
  }

  std::optional<Substitutions> substitutions() const override {
    if constexpr (requires { algorithm_.substitutions(); }) return algorithm_.substitutions();
    return std::nullopt;
  }

  bool has_halves() const override { return kHasHalves; }
  Index run_by_halves([[maybe_unused]] const Parts& parts) const noexcept override {
    if constexpr (kHasHalves) return algorithm_.by_halves(parts);
    return 0;
  }

  bool has_blocked_form([[maybe_unused]] const HostBlas& host) const override {
    if constexpr (requires { algorithm_.has_blocked_form(host); })
      return algorithm_.has_blocked_form(host);
    return false;
  }

  Index finish(const Progress& progress, const DevicePlan*,
               const HostBlas& host) const noexcept override {
    return algorithm_.finish(progress, host);
  }

 private:
  static constexpr bool kHasHalves = requires { &Algorithm::by_halves; };

  const MatrixView& matrix() const override { return algorithm_.a; }

  Verdict emit(Stream& stream, Commit& commit, bool flushes_subnormals) const override {
    commit.begin(stream);
    auto results = algorithm_.run(stream);
    const Verdict verdict = stream.decide_on_host(Verdict::right, [&] {
      // Inputs that could overflow or underflow go to the host, since the check would prove nothing
      // on them.
      if (!suits_elimination(matrix(), stream.inputs(), flushes_subnormals))
        return Verdict::unusual;
      if constexpr (HasOwnCheck<Algorithm>) {
        return algorithm_.check(stream, results);
      } else {
        // Without an equation, nothing would show that the result is right.
        return results.equations.empty() ? Verdict::doubtful : stream.judge(results.equations);
      }
    });
    if (verdict == Verdict::right) algorithm_.write(commit, results);
    return verdict;
  }

  Algorithm algorithm_;
  decltype(algorithm_.work()) work_ = algorithm_.work();
};

// The Routine class for what a decoder returns: an algorithm is wrapped in a LapackRoutine, and
// anything else is a Routine already.
template <class Decoded>
struct RoutineOf {
  using Type = Decoded;
};
template <LapackAlgorithm Algorithm>
struct RoutineOf<Algorithm> {
  using Type = LapackRoutine<Algorithm>;
};

// Pairs an algorithm that serves several of LAPACK's drivers, as the eigensolver does syev and
// syevd, with the function that decodes one driver's arguments.
template <auto kDecode, class = decltype(kDecode)>
struct Driver;
template <auto kDecode, class Algorithm, class... Parameters>
struct Driver<kDecode, Algorithm (*)(Parameters...)> : Algorithm {
  static constexpr auto decode = kDecode;
};

// Runs one of the smaller calls into which an algorithm's `by_halves` splits a matrix that does not
// fit. Such a part has no original call to forward, so its `finish` must work even if nothing was
// written.
template <LapackAlgorithm Algorithm>
Index run_part(const Parts& parts, Algorithm algorithm) {
  return parts.run(LapackRoutine(std::move(algorithm)));
}
inline void run_part(const Parts& parts, const Problem& problem) {
  if (problem.c.size() > 0) parts.run(BlasRoutine(problem));
}

// Runs every part on the host, so that an algorithm's `finish` can share code with its `by_halves`.
// The lambda is small enough for std::function to hold it without allocating.
inline Parts parts_on_host(const HostBlas& host) {
  return {host, [&host](const Routine& part) { return part.finish({}, /*plan=*/nullptr, host); }};
}

}  // namespace offblas
