#include <gmock/gmock.h>

#include "tests/support/faulty_driver.hpp"

namespace offblas::test {
namespace {

TEST(UnusableDevice, IsPassedOverAndSaysWhy) {
  FaultyDriver driver;
  const Environment old_driver{{"FAULT", "language 0 -"}};
  const std::string listed = driver.sandbox.shell(old_driver, cli_path() + " devices").out;
  EXPECT_THAT(listed, testing::HasSubstr("cannot be used: its driver's OpenCL C is older"));
  EXPECT_THAT(listed, testing::HasSubstr("every call runs on the host"));
  const Outcome doctor = driver.sandbox.shell(old_driver, cli_path() + " doctor");
  EXPECT_THAT(doctor.out, testing::HasSubstr("older than 1.2"));
  EXPECT_EQ(doctor.status, 1);
}

}  // namespace
}  // namespace offblas::test
