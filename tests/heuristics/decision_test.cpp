#include "heuristics/decision.hpp"

#include <gtest/gtest.h>

#include "heuristics/crossover.hpp"
#include "heuristics/waking_cost.hpp"
#include "routines/elimination/substitution.hpp"
#include "routines/nonsymmetric_eigen/hessenberg_reduction.hpp"
#include "routines/qr/orgqr.hpp"
#include "tests/support/profiles.hpp"
#include "tuning_db/database.hpp"

namespace offblas::test {
namespace {

// What a decision comes to.
enum class Target { host, device, prepare, slice };

struct Decided : Placement, StartAdvice {
  explicit Decided(const Decision& decision)
      : Placement(decision.placement), StartAdvice(decision.start) {}

  bool prepares_in_background = action == Action::start_in_background;
  Target target = plan.split == Split::slices        ? Target::slice
                  : action == Action::start_and_wait ? Target::prepare
                  : backend == Backend::host         ? Target::host
                                                     : Target::device;
};

struct Deciding : testing::Test {
  void start(const DeviceInfo& info) {
    device = {info, find_profile(info, {}).profile, memory_limits(info, std::nullopt)};
    state = ready_state(device, state.host, state.copy_threads);
  }
  Decided decide_one(const Problem& problem) {
    state.corrections = online.corrections_for(class_of(StreamedTask<>(problem), state.host));
    return Decided(decide_for_device(StreamedTask<>(problem), {state, history}));
  }
  Decided square(Index n, Precision precision = Precision::f64) {
    return decide_one(unbacked_gemm(precision, n, n, n));
  }

  // Places calls on a machine whose back ends take these times. Returns their sum.
  Seconds simulate(Index n, int calls, Seconds on_host, Seconds on_device) {
    const Problem problem = unbacked_gemm(Precision::f64, n, n, n);
    Seconds total = 0;
    for (int call = 0; call < calls; ++call) {
      const Decided decision = decide_one(problem);
      const Backend backend = decision.target == Target::host ? Backend::host : Backend::device;
      const Seconds taken = backend == Backend::host ? on_host : on_device;
      online.note(class_of(StreamedTask<>(problem), state.host), backend,
                  (backend == Backend::host ? decision.on_host : decision.on_device).modelled,
                  taken);
      total += taken;
    }
    return total;
  }

  DeviceState device;
  OnlineCorrection online;
  StartHistory history;
  State state{.copy_threads = 15, .cores = 16, .host = host_speed({}, "openblas", 16)};
};

TEST_F(Deciding, TheWorkerStartsOnlyOnceItWouldHavePaidForItself) {
  EXPECT_EQ(square(32).reason, Reason::too_small);
  EXPECT_EQ(square(256).reason, Reason::host_faster);
  EXPECT_EQ(square(4096).reason, Reason::start_not_repaid);
  EXPECT_FALSE(square(4096).prepares_in_background);
  EXPECT_EQ(square(8192).target, Target::slice);
  EXPECT_TRUE(square(8192).prepares_in_background);
  history.forgone_savings = 0.8;
  EXPECT_EQ(square(2048).target, Target::host);
  EXPECT_TRUE(square(2048).prepares_in_background);
  EXPECT_FALSE(square(256).prepares_in_background);
  state.worker = WorkerState::preparing;
  EXPECT_EQ(square(2048).reason, Reason::device_starting);
  EXPECT_FALSE(square(2048).prepares_in_background);
}

TEST_F(Deciding, ACachedKernelMakesAStartCheaper) {
  start(hopper());
  device.kernels = {};
  state.worker = WorkerState::stopped;
  EXPECT_EQ(square(6500).reason, Reason::start_not_repaid);
  history.cached_programs.fill(program_set(ProgramId::multiply));
  EXPECT_EQ(square(6500).target, Target::slice);
}

TEST_F(Deciding, AHostThatFillsEveryCoreMakesWayForTheStart) {
  EXPECT_GT(square(8192).pause, 1);
  EXPECT_LT(square(8192).pause, 2);
  state.worker = WorkerState::preparing;
  EXPECT_EQ(square(8192).pause, 0) << "a start that hangs must not hold up every call";
  state.worker = WorkerState::stopped;
  state.cores = 17;
  EXPECT_EQ(square(8192).target, Target::slice);
  EXPECT_EQ(square(8192).pause, 0);
}

TEST_F(Deciding, ADeviceThatWasMeasuredAsSlowIsWokenOnlyByALongProgram) {
  start(made_up_device(DeviceType::gpu, "intel"));
  device.kernels = {};
  state.worker = WorkerState::stopped;
  EXPECT_TRUE(square(16384).prepares_in_background);
  device.profile.precisions[index_of(Precision::f64)].is_measured = true;
  EXPECT_EQ(square(16384).reason, Reason::host_faster);
  simulate(2048, 100, 0.03, 0);
  EXPECT_FALSE(square(2048).prepares_in_background);
  simulate(2048, 3000, 0.03, 0);
  EXPECT_TRUE(square(2048).prepares_in_background);
}

TEST_F(Deciding, LargeProductsGoToAGpuAndMemoryBoundOnesDoNot) {
  start(hopper());
  EXPECT_EQ(square(4096).target, Target::device);
  EXPECT_EQ(square(200).reason, Reason::host_faster);
  EXPECT_EQ(decide_one(unbacked_gemm(Precision::f64, 20000, 20000, 1)).target, Target::host);
  EXPECT_EQ(decide_one(unbacked_gemm(Precision::f64, 8, 8, 10'000'000)).target, Target::host);
}

TEST_F(Deciding, FewerHostThreadsLowerTheCrossover) {
  start(hopper());
  const auto smallest = [&] {
    return offloaded_sizes(
               state,
               [](Index n) {
                 return std::make_unique<StreamedTask<>>(unbacked_gemm(Precision::f64, n, n, n));
               })
        .value()
        .smallest;
  };
  const Index with_all = smallest();
  EXPECT_EQ(square(with_all).target, Target::device);
  EXPECT_EQ(square(with_all * 9 / 10).target, Target::host);
  state.host = host_speed({}, "openblas", 1);
  EXPECT_LT(smallest(), with_all / 2);
}

TEST_F(Deciding, AThreadWaitsOnlyWhileThatIsFaster) {
  start(hopper());
  state.wait = 0.1;
  EXPECT_EQ(square(2048).reason, Reason::device_busy);
  EXPECT_EQ(square(8192).target, Target::device);
}

TEST_F(Deciding, OtherProgramsCallsAndMemoryCount) {
  start(hopper());
  state.load = {.calls = 3, .flops = {0, 5e12}};
  EXPECT_EQ(square(2048).reason, Reason::device_busy);
  EXPECT_EQ(square(8192).target, Target::device);
  state.load = {.calls = 1, .link_bytes = 4e9};
  EXPECT_EQ(square(2048).reason, Reason::device_busy);
  state.load = {.free_bytes = 1e9};
  EXPECT_EQ(square(2048).target, Target::device);
  EXPECT_EQ(square(8192).reason, Reason::device_busy);
}

TEST_F(Deciding, AWarmWorkerIsJoinedForASingleCall) {
  start(hopper());
  device.kernels = {};
  device.profile.precisions[index_of(Precision::f64)].is_measured = true;
  state.worker = WorkerState::stopped;
  history.savings_at_last_look = 0;
  EXPECT_FALSE(square(400).looks_for_worker);
  EXPECT_TRUE(square(2048).looks_for_worker);
  EXPECT_EQ(square(2048).reason, Reason::start_not_repaid);
  history.others_savings = 0.2;
  EXPECT_TRUE(square(2048).prepares_in_background);
  history.shared_worker = {.exists = true, .is_open = true, .has_spare_rings = true};
  history.shared_worker.built_programs.fill(program_set(ProgramId::multiply));
  EXPECT_EQ(square(2048).target, Target::prepare);
}

TEST_F(Deciding, AHostWithManyThreadsGivesOneUpForTheStart) {
  history.can_free_core = true;
  EXPECT_EQ(square(8192).freed_cores, 1);
  EXPECT_EQ(square(8192).pause, 0);
  EXPECT_EQ(square(256).freed_cores, 0);
  state.cores = 17;
  EXPECT_EQ(square(8192).freed_cores, 0);
}

TEST_F(Deciding, AHostWithManyThreadsAlsoGivesOneUpForACalibrationButNotForConnecting) {
  start(hopper());
  device.kernels = {};
  device.built_programs = {};
  state.worker = WorkerState::preparing;
  history.can_free_core = true;
  history.shared_worker.is_open = history.shared_worker.has_spare_rings = true;
  history.shared_worker.built_programs.fill(program_set(ProgramId::multiply));
  bool& is_calibrated = device.profile.precisions[index_of(Precision::f64)].is_measured;
  is_calibrated = false;
  EXPECT_EQ(square(4096).freed_cores, 1);
  is_calibrated = true;
  EXPECT_EQ(square(4096).reason, Reason::device_starting);
  EXPECT_EQ(square(4096).freed_cores, 0);
}

TEST_F(Deciding, TimesOfOtherCallsCorrectTheHostInAllPrecisionsButAStallHardlyDoes) {
  const auto class_in = [&](Precision precision, Index n) {
    return class_of(StreamedTask<>(unbacked_gemm(precision, n, n, n)), state.host);
  };
  const auto unseen = [&](Backend backend) {
    return online.corrections_for(class_in(Precision::f32, 4096))[index_of(backend)];
  };
  EXPECT_FALSE(unseen(Backend::host).has_trend);
  for (const Backend backend : {Backend::host, Backend::device})
    online.note(class_in(Precision::f64, 1024), backend, /*modelled=*/0.01, /*observed=*/1);
  EXPECT_TRUE(unseen(Backend::host).has_trend);
  EXPECT_GT(unseen(Backend::host).factor, 1.5);
  EXPECT_LT(unseen(Backend::host).factor, 2);
  EXPECT_EQ(unseen(Backend::device).factor, 1);
}

TEST(WakingCost, ArisesOnlyWhileHostCallsComeBetweenDeviceCalls) {
  WakingCost waking;
  waking.note_rest(/*threads=*/15, /*time=*/1);
  EXPECT_EQ(waking.expected(1.001), 0) << "the threads of earlier host calls prove nothing";
  for (int call = 1; call <= 10; ++call) waking.note_rest(15, 1 + 0.01 * call);
  EXPECT_NEAR(waking.expected(1.11), 1.5e-3, 0.1e-3);
  EXPECT_EQ(waking.expected(2), 0) << "the program may be doing something else by now";
  for (int call = 1; call <= 5; ++call) waking.note_rest(0, 1.1 + 0.01 * call);
  EXPECT_LT(waking.expected(1.16), 0.1e-3);
}

TEST_F(Deciding, ACallThatSavesLessThanWakingTheHostsThreadsStaysOnTheHost) {
  start(hopper());
  EXPECT_EQ(square(700).target, Target::device);
  state.waking = 1.5e-3;
  EXPECT_EQ(square(700).target, Target::host);
  EXPECT_EQ(square(1500).target, Target::device);
}

TEST_F(Deciding, AHostGivesUpAThreadForEachProgramThatIsCompiled) {
  const MatrixView a = col_major(Precision::f64, nullptr, 3400, 3400, 3400);
  const LapackRoutine task(HessenbergReduction{.a = a, .tau = a.col_range({0, 1})});
  history.can_free_core = true;
  EXPECT_EQ(decide_for_device(task, {state, history}).start.freed_cores, 3);
  history.cached_programs.fill(program_set(ProgramId::multiply, ProgramId::factorisations));
  EXPECT_EQ(decide_for_device(task, {state, history}).start.freed_cores, 1);
}

TEST_F(Deciding, AStartThatCostsTheHostLittleBeginsAtTheFirstLongCall) {
  history.cached_programs.fill(program_set(ProgramId::multiply));
  EXPECT_EQ(square(4000).reason, Reason::start_not_repaid);
  history.can_free_core = true;
  EXPECT_EQ(square(2048).reason, Reason::start_not_repaid);
  EXPECT_TRUE(square(4000).prepares_in_background);
  // That call ends long before the start does, so slices could only slow it down.
  EXPECT_EQ(square(3600).target, Target::host);
  state.worker = WorkerState::preparing;
  history.preparing_for = 0.3;
  EXPECT_EQ(square(3600).target, Target::slice);
}

// A LAPACK call whose largest step has the given work, as a routine that ends in a product has.
struct LapackLikeTask : StreamedTask<> {
  using StreamedTask::StreamedTask;
  bool is_lapack() const override { return true; }
};

TEST_F(Deciding, ASlowLapackCallDoesNotSpoilTheSpeedOfProducts) {
  const Problem product = unbacked_gemm(Precision::f64, 2000, 2000, 2000);
  online.note(class_of(LapackLikeTask(product), state.host), Backend::host, 0.1, 1);
  EXPECT_EQ(online.corrections_for(class_of(StreamedTask<>(product), state.host))[0].factor, 1);
}

TEST_F(Deciding, ABusyDeviceIsLeftAndFoundAgain) {
  start(hopper());
  EXPECT_LT(simulate(1024, 1000, 5e-3, 1e-3), 1.05);
  EXPECT_LT(simulate(1024, 1000, 5e-3, 30e-3), 5 * 1.05);
  simulate(1024, 200, 5e-3, 1e-3);
  EXPECT_LT(simulate(1024, 1000, 5e-3, 1e-3), 1.05);
}

TEST_F(Deciding, ABusyHostIsLeftAndFoundAgain) {
  start(hopper());
  EXPECT_LT(simulate(256, 1000, 3e-3, 0.4e-3), 0.4 * 1.1);
  simulate(256, 400, 0.1e-3, 0.4e-3);
  EXPECT_LT(simulate(256, 1000, 0.1e-3, 0.4e-3), 0.1 * 1.05);
}

TEST_F(Deciding, ARateThatIsFarTooLowHeals) {
  start(hopper());
  device.profile.precisions[index_of(Precision::f64)].flops_per_compute_unit /= 200;
  EXPECT_EQ(square(2048).target, Target::host);
  simulate(2048, 100, 30e-3, 2e-3);
  EXPECT_EQ(square(2048).target, Target::device);
}

TEST_F(Deciding, OneSlowCallChangesNothing) {
  start(hopper());
  simulate(1024, 1, 5e-3, 60);
  EXPECT_EQ(square(1024).target, Target::device);
  EXPECT_EQ(square(2048).target, Target::device);
}

TEST_F(Deciding, AReproducibleRunIgnoresHistory) {
  start(hopper());
  state.reproducible = true;
  for (const Index n : {200, 400, 600, 1024, 8192}) {
    state.wait = 0;
    const Target first = square(n).target;
    simulate(n, 50, first == Target::host ? 9 : 1e-6, 9);
    state.wait = 100;
    EXPECT_EQ(square(n).target, first);
  }
  state.device = nullptr;
  EXPECT_EQ(square(1024).target, Target::prepare);
}

TEST(HostSpeed, ComesFromTheNearestMeasurementOfTheSameLibrary) {
  const std::vector<HostSpeed> measured{{"openblas", 1, {8, 8, 8, 8}, 1, 1, {}, true},
                                        {"openblas", 16, {80, 80, 80, 80}, 1, 1, {}, true}};
  EXPECT_EQ(host_speed(measured, "openblas", 2).flops_rate[0], 16);
  EXPECT_EQ(host_speed(measured, "openblas", 8).flops_rate[0], 40);
  EXPECT_FALSE(host_speed(measured, "mkl", 16).is_measured);
}

TEST(HostSpeed, ThePanelsOfAMediumMatrixGainNothingFromManyThreads) {
  // OpenBLAS takes about 6 ms to form this Q on 16 cores, though its flops would take 0.2 ms.
  const MatrixView a = col_major(Precision::f64, nullptr, 645, 202, 645);
  const Orgqr call{a, {a, a.col_range({0, 1}), /*is_lq=*/false}, {}};
  const Seconds predicted = host_time(call.work(), host_speed({}, "openblas", 16)).total;
  EXPECT_GT(predicted, 2e-3);
  EXPECT_LT(predicted, 6e-3);
}

TEST(HostSpeed, TheGramMatrixOfFewColumnsGainsLittleFromManyThreads) {
  const auto gain = [](Index order) {
    const std::array work{Work{Precision::f64, Family::syrk, order, order, /*k=*/20'000,
                               /*flops=*/2e4 * static_cast<double>(order * order)}};
    return host_time(work, host_speed({}, "openblas", 1)).total /
           host_time(work, host_speed({}, "openblas", 16)).total;
  };
  EXPECT_LT(gain(100), 2);
  EXPECT_GT(gain(2000), 15);
}

TEST(HostSpeed, SmallReductionsAndSolvesOfSeveralVectorsUseThreads) {
  const auto matrix = [](Index rows, Index cols) {
    return col_major(Precision::f64, nullptr, rows, cols, rows);
  };
  const auto uses_threads = [](const Work& work) { return host_uses_threads({&work, 1}); };
  EXPECT_TRUE(uses_threads(HessenbergReduction{matrix(100, 100)}.work().front()));
  EXPECT_FALSE(uses_threads(HessenbergReduction{matrix(30, 30)}.work().front()));
  EXPECT_TRUE(uses_threads(substitution_work(matrix(100, 100), matrix(100, 3))));
  EXPECT_FALSE(uses_threads(substitution_work(matrix(4000, 4000), matrix(4000, 1))));
  EXPECT_TRUE(uses_threads(work_of(unbacked_gemm(Precision::f64, 700, 1, 700))));
  EXPECT_FALSE(uses_threads(work_of(unbacked_gemm(Precision::f64, 500, 1, 500))));
}

TEST(HostSpeed, AMeasurementOfABusyMachineIsIgnored) {
  std::vector<HostSpeed> measured{{"openblas", 16, {4e11, 4e11, 4e11, 4e11}, 1e11, 5e-5, {}, true}};
  EXPECT_TRUE(host_speed(measured, "openblas", 16).is_measured);
  measured[0].call_seconds = 4.7e-3;
  EXPECT_FALSE(host_speed(measured, "openblas", 16).is_measured);
}

TEST_F(Deciding, ADeviceWithoutFp64TakesDoublePrecisionOnlyByEmulation) {
  DeviceInfo info = made_up_device(DeviceType::gpu, "intel");
  info.has_fp64 = false;
  start(info);
  state.mode = Mode::device;
  for (const Precision precision : kPrecisions) {
    device.fp64 = Fp64Mode::automatic;
    EXPECT_EQ(square(1, precision).reason, Reason::device_mode);
    device.fp64 = Fp64Mode::native;
    EXPECT_EQ(square(1, precision).reason,
              is_double(precision) ? Reason::unsupported_precision : Reason::device_mode);
  }
}

TEST_F(Deciding, SlowFp64StaysOnTheHostUnlessItIsEmulated) {
  DeviceInfo consumer = made_up_device(DeviceType::gpu, "nvidia", "sm_86");
  consumer.compute_units = 46;
  start(consumer);
  EXPECT_EQ(square(8192).reason, Reason::device_faster);
  device.fp64 = Fp64Mode::native;
  EXPECT_EQ(square(8192).reason, Reason::host_faster);
  EXPECT_EQ(square(8192, Precision::f32).reason, Reason::device_faster);
}

TEST(DeviceLimits, HostMemoryIsSparedAndTheCapOnlyLowers) {
  EXPECT_EQ(memory_limits(made_up_device(DeviceType::cpu, "amd"), Index{8} << 30).total, 128 << 20);
  EXPECT_EQ(memory_limits(hopper(), 4096).total, 4096);
  EXPECT_LT(memory_limits(hopper(), Index{1} << 50).total, hopper().memory_bytes);
}

}  // namespace
}  // namespace offblas::test
