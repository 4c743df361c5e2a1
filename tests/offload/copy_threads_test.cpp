#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "host/host_blas.hpp"
#include "offload/device_blas/blas_routine.hpp"
#include "offload/device_blas/device_session.hpp"
#include "tests/support/matrix.hpp"
#include "tests/support/sandbox.hpp"

namespace offblas::test {
namespace {

// The library gives a small machine one copy thread, so this drives a session directly.
TEST(CopyThreads, ManyShareTheStreams) {
  Sandbox sandbox;
  sandbox.set_profile({{"pipeline", {{"ring_mib", 1}, {"piece_kib", 4}, {"transfer_kib", 32}}}});
  sandbox.run({{"OFFBLAS_MODE", "device"}}, [] {
    const Settings settings = settings_from_environment();
    const auto session = open_session(start_worker(settings), settings, 6);
    const DeviceState& device = session->state();
    const KernelParameters kernel =
        device.profile.precisions[index_of(Precision::f64)].kernels.at(0);
    ASSERT_EQ(session->try_variant({Precision::f64, kernel}), "");

    // Small whole numbers keep every step exact.
    constexpr Index n = 400;
    Random random(1);
    std::vector<double> a(n * n);
    std::vector<double> original(n * n);
    for (double& each : a) each = random.between(0, 200) == 0 ? 1 : 0;
    for (double& each : original) each = static_cast<double>(random.between(-9, 9));
    for (const Operation operation :
         {Operation::product, Operation::triangular_multiply, Operation::triangular_solve}) {
      const auto writing = [&](std::vector<double>& values) {
        const MatrixView c = col_major(Precision::f64, values.data(), n, n, n);
        MatrixView factor = col_major(Precision::f64, a.data(), n, n, n);
        if (operation == Operation::product) return Problem{2, 3, factor, factor.transposed(), c};
        factor.shape = {Structure::unit_triangular, true};
        return Problem{2, 0, factor, c, c, operation};
      };
      std::vector<double> expected = original;
      HostBlas().run(writing(expected));
      for (int round = 0; round < 5; ++round) {
        std::vector<double> actual = original;
        const Problem problem = writing(actual);
        const TilePlan plan = plan_tiles(problem, kernel, 1024, device.limits).value();
        const DeviceSession::Outcome outcome =
            session->run(BlasRoutine(problem), {.kernel = plan.kernel, .tiles = {plan}});
        ASSERT_FALSE(outcome.fault) << outcome.fault->str();
        EXPECT_EQ(outcome.progress.elements, n * n);
        EXPECT_TRUE(actual == expected);
      }
    }
  });
}

}  // namespace
}  // namespace offblas::test
