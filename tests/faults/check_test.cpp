#include <cfloat>

#include "offload/dispatch/fault_history.hpp"
#include "tests/support/gemm_trial.hpp"
#include "tests/support/per_precision.hpp"

namespace offblas::test {
namespace {

TEST_EACH_PRECISION(Check);

TEST_P(Check, RaisesNoFalseAlarm) {
  const int widest = is_double(precision) ? DBL_MAX_EXP : FLT_MAX_EXP;
  const Outcome outcome = sandbox.run({{"OFFBLAS_MODE", "device"}}, [&] {
    Random random(1);
    for (int round = 0; round < 400; ++round) {
      const Index n = random.between(1, 40);
      const Index k = round % 2 == 0 ? n : random.between(1, 600);
      GemmTrial trial({precision, n, n, k}, random);
      for (Matrix* matrix : {&trial.a, &trial.b, &trial.c}) {
        // From subnormal to overflowing, in a narrow or a wide spread, with a few special values.
        const Index centre = random.between(-widest - 20, widest) / random.between(1, 3);
        const Index spread = random.pick(std::array<Index, 3>{0, 8, widest});
        const bool has_specials = random.between(0, 5) == 0;
        matrix->fill([&](Index, Index) -> Exact {
          if (has_specials && random.between(0, 50) == 0)
            return random.pick(std::array{NAN, INFINITY, 0.0F});
          return std::ldexp(1.0L, static_cast<int>(centre + random.between(-spread, spread))) *
                 Exact(random.value(precision));
        });
      }
      // Pairs of terms that cancel.
      for (Index i = 0; round % 3 == 0 && i < n * (k / 2); ++i) {
        trial.a.set(i % n, i / n * 2 + 1, -trial.a.get(i % n, i / n * 2));
        trial.b.set(i / n * 2 + 1, i % n, trial.b.get(i / n * 2, i % n));
      }
      trial.shape.alpha = std::ldexp(1.0, static_cast<int>(random.between(-widest + 4, widest - 2) /
                                                           random.between(1, 9))) *
                          random.factor(precision);
      trial.call();
      if (k != n) continue;
      for (const char* routine : {"trmm", "trsm"}) {
        call_blas({}, precision, routine,
                  {Layout{}, side_flag(random.letter("LR")), uplo_flag(random.letter("UL")),
                   op_flag('N'), diag_flag(random.letter("NU")), n, n, trial.shape.alpha,
                   trial.a.data(), n, (routine[2] == 'm' ? trial.c : trial.b).data(), n});
      }
    }
  });
  // The others could overflow or underflow, and are the host's.
  EXPECT_GT(outcome.all_device_calls(), 200);
  EXPECT_EQ(outcome.faults, 0);
  EXPECT_EQ(outcome.err, "");
}

TEST(FaultHistory, BacksOffLongerEachTimeAndForgivesASuccess) {
  const Seconds now = 3600;
  FaultHistory history;
  for (const auto rest : {0, 1, 4, 16, 64, 256, 256}) {
    history.note_fault(FaultKind::failure, {}, true, now);
    EXPECT_EQ(history.back_off_until(), now + rest);
  }
  history.note_success({});
  history.note_fault(FaultKind::failure, {}, true, now);
  EXPECT_EQ(history.back_off_until(), now);
}

TEST(FaultHistory, ARefusedLapackProgramGoesWithItsVariant) {
  const KernelParameters first{KernelForm::matrix_unit}, second{KernelForm::portable};
  FaultHistory history;
  const auto lapack_after = [&](const command::Prepare& variant) {
    history.disable(variant);
    DeviceState device{};
    device.profile.precisions[0].kernels = {first, second};
    history.apply_to(device);
    return device.lapack_programs[0];
  };
  EXPECT_EQ(lapack_after({Precision::f32, first, false, /*is_lapack=*/true}),
            ProgramState::refused);
  EXPECT_EQ(lapack_after({Precision::f32, first}), ProgramState::unbuilt);
}

}  // namespace
}  // namespace offblas::test
