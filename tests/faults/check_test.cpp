#include <cfloat>

#include "offload/dispatch/fault_history.hpp"
#include "tests/support/gemm_trial.hpp"
#include "tests/support/per_precision.hpp"
#include "tests/support/plain_call.hpp"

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

enum class Data { signed_, positive, constant, cancelling, graded, sparse, huge, tiny, non_finite };

// Each operand has its own scales, but the same kind of data.
PlainCall::Filler hard_data(Data kind, Precision precision, Random& random) {
  return [kind, precision, &random](Index rows, Index cols, bool is_right) {
    const int widest = is_double(precision) ? DBL_MAX_EXP : FLT_MAX_EXP;
    std::vector<Scalar> values(rows * cols);
    for (Scalar& value : values) value = random.value(precision);
    const auto at = [&](Index row, Index col) -> Scalar& { return values[row + col * rows]; };
    const auto power = [&](Index least, Index most) {
      return std::ldexp(1.0, static_cast<int>(random.between(least, most)));
    };
    const Scalar first = values.front();
    const double huge = power(widest / 2 - 16, widest / 2 - 6);
    const Index one_in = random.between(2, 60);
    for (Scalar& value : values) {
      if (kind == Data::positive || kind == Data::cancelling)
        value = {std::abs(value.real()), std::abs(value.imag())};
      if (kind == Data::constant) value = first;
      if (kind == Data::sparse && random.between(1, one_in) > 1) value = 0;
      if (kind == Data::huge) value *= huge;
      if (kind == Data::tiny) value /= 1024 * huge;
    }
    // The second half of the depth takes back the first.
    for (Index i = 0; kind == Data::cancelling && i < rows * cols; ++i) {
      const Index row = i % rows, col = i / rows;
      if (is_right && row >= (rows + 1) / 2) at(row, col) = at(rows - 1 - row, col);
      if (!is_right && col >= (cols + 1) / 2) at(row, col) = -at(row, cols - 1 - col);
    }
    for (Index row = 0; kind == Data::graded && row < rows; ++row) {
      const double scale = power(-widest / 8, widest / 8);
      for (Index col = 0; col < cols; ++col) at(row, col) *= scale;
    }
    for (Index col = 0; kind == Data::graded && col < cols; ++col) {
      const double scale = power(-widest / 8, widest / 8);
      for (Index row = 0; row < rows; ++row) at(row, col) *= scale;
    }
    for (Index left = kind == Data::non_finite ? random.between(0, 3) : 0; left > 0; --left)
      values[random.between(0, rows * cols - 1)] =
          random.pick(std::array{NAN, INFINITY, -INFINITY});
    return values;
  };
}

// The host also takes what is singular, or could overflow. That is no alarm.
TEST_P(Check, SeldomRedoesHardData) {
  const int calls = is_thorough() ? 25'000 : 1500;
  const Outcome outcome = sandbox.run({{"OFFBLAS_MODE", "device"}, {"OFFBLAS_LOG", "calls"}}, [&] {
    Random random(1);
    const std::array routines{"gemm", "gemm", "gemm",  "syrk",  "syr2k", "symm", "trmm",
                              "trsm", "gemv", "getrf", "potrf", "geqrf", "gesv", "trtri"};
    for (int call = 0; call < calls; ++call) {
      const Index most = call % 50 == 0 ? 300 : 50;
      const Index m = random.between(1, most), n = random.between(1, most);
      const Index k = random.between(1, call % 7 == 0 && most == 50 ? 6000 : 100);
      const auto kind = static_cast<Data>(call % 9);
      PlainCall(random.pick(routines), precision, {m, n, k}, random,
                hard_data(kind, precision, random))
          .call();
    }
  });
  const int redone = count_of("usual rounding error", outcome.err);
  std::printf("%d calls: %d on the device, %d redone after an alarm, %d near the range's limits\n",
              calls, outcome.all_device_calls(), redone, count_of("could overflow", outcome.err));
  EXPECT_GT(outcome.all_device_calls(), calls * 3 / 4);
  EXPECT_EQ(outcome.faults, 0) << outcome.err.substr(outcome.err.find("failed its check") - 100,
                                                     500);
  EXPECT_LE(redone, (calls - 1) / 1000);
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
    return device.refused_programs[0];
  };
  EXPECT_EQ(lapack_after({Precision::f32, first, ProgramId::factorisations}),
            program_set(ProgramId::factorisations));
  EXPECT_EQ(lapack_after({Precision::f32, first}), ProgramSet());
}

}  // namespace
}  // namespace offblas::test
