#include "host/spare_core.hpp"

#include <gtest/gtest.h>

#include "tests/support/worker_client.hpp"

namespace offblas::test {
namespace {

TEST(SpareCore, AForkedChildGetsTheThreadBack) {
  static int threads = 0;
  threads = 8;
  const HostKind host{.name = "other",
                      .thread_count = [] { return threads; },
                      .set_thread_count = [](int count) { threads = count; }};
  {
    const SpareCore spare(host, /*cores=*/1);
    Forked([&] {
      SpareCore::reset_in_child();
      EXPECT_EQ(threads, 8);
      {
        const SpareCore own(host, /*cores=*/1);
        EXPECT_EQ(threads, 7);
      }
      EXPECT_EQ(threads, 8);
    }).join();
    EXPECT_EQ(threads, 7);
  }
  EXPECT_EQ(threads, 8);
}

}  // namespace
}  // namespace offblas::test
