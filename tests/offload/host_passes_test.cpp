#include "offload/device_blas/composition/host_passes.hpp"

#include <gtest/gtest.h>

#include "host/binding/finder.hpp"
#include "system/machine.hpp"
#include "tests/support/sandbox.hpp"

namespace offblas::test {
namespace {

// Dask and MPI jobs limit the BLAS to one thread, and give offblas more by OFFBLAS_THREADS.
TEST(HostPasses, HaveTheThreadsOfTheSettingOrElseOfTheHostBlas) {
  if (usable_cores() < 2) GTEST_SKIP() << "needs two cores";
  Sandbox().run({}, [] {
    Settings settings;
    const auto threads_beside = [&](int blas_threads) {
      const HostBlas& host = *resolve("dgemm_", nullptr, settings).blas;
      host.kind.request_threads(blas_threads);
      return threads_for_passes(host);
    };
    EXPECT_EQ(threads_beside(1), 1);
    EXPECT_EQ(threads_beside(2), 2);
    settings.copy_thread_limit = 2;
    EXPECT_EQ(threads_beside(1), 2);
    settings.copy_thread_limit = 1;
    EXPECT_EQ(threads_beside(2), 1);
  });
}

}  // namespace
}  // namespace offblas::test
