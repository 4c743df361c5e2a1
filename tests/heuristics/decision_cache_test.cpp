#include "heuristics/decision_cache.hpp"

#include <gtest/gtest.h>

namespace offblas::test {
namespace {

struct CachedDecision : testing::Test {
  static constexpr Seconds kQuick = 40e-6;

  DecisionCache::Call of_routine(int index, Index size = 100) const {
    return {&routines[index], size, size, size};
  }

  int count_cached(const DecisionCache::Call& call) {
    int count = 0;
    while (count < 1000 && quick.keeps_on_host(call)) ++count;
    return count;
  }

  std::array<char, 4> routines{};
  DecisionCache quick;
};

TEST_F(CachedDecision, LastsForAFewCallsOfEachRoutine) {
  EXPECT_EQ(count_cached(of_routine(0)), 0);
  for (int i = 0; i < 4; ++i)
    quick.note(of_routine(i), i == 0 ? Reason::no_device : Reason::host_faster, kQuick);
  for (int i = 0; i < 4; ++i) EXPECT_EQ(count_cached(of_routine(i, 100 - i)), 15);
}

TEST_F(CachedDecision, CoversNoLargerCallAndNoOtherRoutine) {
  quick.note(of_routine(0), Reason::host_faster, kQuick);
  EXPECT_FALSE(quick.keeps_on_host(of_routine(1)));
  for (const auto size :
       {&DecisionCache::Call::m, &DecisionCache::Call::n, &DecisionCache::Call::k}) {
    DecisionCache::Call longer = of_routine(0, 1);
    longer.*size = 101;
    EXPECT_FALSE(quick.keeps_on_host(longer));
  }
}

TEST_F(CachedDecision, FollowsNoCallThatADeviceMightTake) {
  quick.note(of_routine(0), Reason::host_faster, 200e-6);
  for (const Reason reason : {Reason::too_close, Reason::start_not_repaid, Reason::device_busy,
                              Reason::device_starting, Reason::exploration})
    quick.note(of_routine(0), reason, kQuick);
  EXPECT_FALSE(quick.keeps_on_host(of_routine(0)));
}

}  // namespace
}  // namespace offblas::test
