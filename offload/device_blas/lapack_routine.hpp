#pragma once

#include "offload/device_blas/blas_routine.hpp"

namespace offblas {

// All that a LAPACK routine must say of itself. routines/trtri.hpp is the shortest example.
template <class A>
concept LapackAlgorithm = requires(const A& algorithm, typename A::Results& results, Stream& stream,
                                   Verifier& verifier, Commit& commit, const Progress& progress,
                                   const HostBlas& host) {
  // The matrix whose size sets the blocking.
  { algorithm.a } -> std::convertible_to<MatrixView>;
  // The names that `finish` calls on the host's LAPACK, with blanks between them.
  { A::kHostRoutines } -> std::convertible_to<const char*>;
  // For the host's price and the report.
  { algorithm.work() } -> std::convertible_to<std::span<const Work>>;
  // Uploads and computes, the equations of its check included. A dry run of this gives the device's
  // price, so it must not read the data.
  { algorithm.run(stream) } -> std::same_as<typename A::Results>;
  { algorithm.check(verifier, results) } -> std::same_as<Verdict>;
  algorithm.write(commit, results);
  // Goes on from the columns that were written, at least one, and returns `info`.
  { algorithm.finish(progress, host) } -> std::same_as<Index>;
};

// For an algorithm that writes with `write_atomically`: after a fault the host begins anew.
struct AtomicAlgorithm {
  static constexpr const char* kHostRoutines = "";

  static Index finish(const Progress& /*progress*/, const HostBlas& /*host*/) { return 0; }
};

// A routine whose operands go up once, stay on the device for all its steps, and come down once.
class ResidentRoutine : public Routine {
 public:
  bool is_lapack() const final { return true; }
  std::optional<DevicePlan> plan(const DeviceState& device, int copy_threads) const final;
  std::optional<Reason> run(DeviceJob& job, const DevicePlan& plan) const final;

 private:
  virtual const MatrixView& matrix() const = 0;

  // Runs, checks if there is a judge, and writes a result that is right.
  using Judge = std::function<Verdict(const std::function<Verdict(Verifier&)>&)>;
  virtual Verdict emit(Stream& stream, const Judge& judge, Commit& commit) const = 0;

  std::pair<StreamMemory, StreamCost> dry_run(const Blocking& blocking) const;

  template <LapackAlgorithm>
  friend class LapackRoutine;
};

template <LapackAlgorithm Algorithm>
class LapackRoutine : public ResidentRoutine {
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

  bool has_halves() const override { return kHasHalves; }
  Index run_by_halves([[maybe_unused]] const Parts& parts) const noexcept override {
    if constexpr (kHasHalves) return algorithm_.by_halves(parts);
    return 0;
  }

  Index finish(const Progress& progress, const DevicePlan*,
               const HostBlas& host) const noexcept override {
    return algorithm_.finish(progress, host);
  }

 private:
  static constexpr bool kHasHalves = requires { &Algorithm::by_halves; };

  const MatrixView& matrix() const override { return algorithm_.a; }

  Verdict emit(Stream& stream, const Judge& judge, Commit& commit) const override {
    typename Algorithm::Results results = algorithm_.run(stream);
    const Verdict verdict =
        judge([&](Verifier& verifier) { return algorithm_.check(verifier, results); });
    if (verdict == Verdict::right) algorithm_.write(commit, results);
    return verdict;
  }

  Algorithm algorithm_;
  decltype(algorithm_.work()) work_ = algorithm_.work();
};

// What a decoder returns is an algorithm, or else a whole routine.
template <class Decoded>
struct RoutineOf {
  using Type = Decoded;
};
template <LapackAlgorithm Algorithm>
struct RoutineOf<Algorithm> {
  using Type = LapackRoutine<Algorithm>;
};

// An algorithm that several of LAPACK's drivers share, with the parameters of one.
template <auto kDecode, class = decltype(kDecode)>
struct Driver;
template <auto kDecode, class Algorithm, class... Parameters>
struct Driver<kDecode, Algorithm (*)(Parameters...)> : Algorithm {
  static constexpr auto decode = kDecode;
};

// The steps of an algorithm's `by_halves`. One that is an algorithm must be able to `finish` from
// its very beginning.
template <LapackAlgorithm Algorithm>
Index run_part(const Parts& parts, Algorithm algorithm) {
  return parts.run(LapackRoutine(std::move(algorithm)));
}
inline void run_part(const Parts& parts, const Problem& problem) {
  if (problem.c.size() > 0) parts.run(BlasRoutine(problem));
}

}  // namespace offblas
