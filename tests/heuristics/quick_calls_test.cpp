#include "heuristics/quick_calls.hpp"

#include <gtest/gtest.h>

namespace offblas::test {
namespace {

struct Excusing : testing::Test {
  static constexpr Seconds kQuick = 40e-6;

  QuickCalls::Call of_routine(int index, Index size = 100) const {
    return {&routines[index], size, size, size};
  }

  int count_excused(const QuickCalls::Call& call) {
    int count = 0;
    while (count < 1000 && quick.excuse(call)) ++count;
    return count;
  }

  std::array<char, 4> routines{};
  QuickCalls quick;
};

TEST_F(Excusing, LastsForAFewCallsOfEachRoutine) {
  EXPECT_EQ(count_excused(of_routine(0)), 0);
  for (int i = 0; i < 4; ++i)
    quick.note(of_routine(i), i == 0 ? Reason::no_device : Reason::host_faster, kQuick);
  for (int i = 0; i < 4; ++i) EXPECT_EQ(count_excused(of_routine(i, 100 - i)), 15);
}

TEST_F(Excusing, CoversNoLargerCallAndNoOtherRoutine) {
  quick.note(of_routine(0), Reason::host_faster, kQuick);
  EXPECT_FALSE(quick.excuse(of_routine(1)));
  for (const auto size : {&QuickCalls::Call::m, &QuickCalls::Call::n, &QuickCalls::Call::k}) {
    QuickCalls::Call longer = of_routine(0, 1);
    longer.*size = 101;
    EXPECT_FALSE(quick.excuse(longer));
  }
}

TEST_F(Excusing, FollowsNoCallThatADeviceMightTake) {
  quick.note(of_routine(0), Reason::host_faster, 200e-6);
  for (const Reason reason : {Reason::too_close, Reason::start_not_repaid, Reason::device_busy,
                              Reason::device_starting, Reason::second_opinion, Reason::was_quick})
    quick.note(of_routine(0), reason, kQuick);
  EXPECT_FALSE(quick.excuse(of_routine(0)));
}

}  // namespace
}  // namespace offblas::test
