// Which changes to LD_LIBRARY_PATH give a program another worker.

#include <gtest/gtest.h>

#include "tests/support/sandbox.hpp"
#include "tests/support/worker_client.hpp"
#include "tuning_db/machine_record.hpp"

namespace offblas::test {
namespace {

TEST(LibraryPath, OnlyAFolderWithADriversLibraryMeansAnotherWorker) {
  Sandbox sandbox;
  sandbox.run({{"LD_LIBRARY_PATH", ""}}, [&] {
    const std::string unset = own_worker_address();
    ASSERT_NE(unset, "");
    const auto address_with = [&](const std::string& library) {
      sandbox.write(library + ".d/" + library, "");
      set_variables({{"LD_LIBRARY_PATH", sandbox.path(library + ".d") + ":/nonexistent"}});
      return own_worker_address();
    };
    for (const char* library : {"libR.so", "libopencv_core.so.4"})
      EXPECT_EQ(address_with(library), unset) << library;
    for (const char* library : {"libOpenCL.so.1", "libnvidia-opencl.so.1", "libamdocl64.so",
                                "libigdrcl.so", "libhsa-runtime64.so.1", "libstdc++.so.6"})
      EXPECT_NE(address_with(library), unset) << library;
  });
}

TEST(LibraryPath, RFindsTheWorkerAndTheDevicesOfTheProcessThatStartedIt) {
  Sandbox sandbox;
  if (sandbox.shell({}, "command -v R").status != 0) GTEST_SKIP() << "needs R";
  sandbox.write("drivers/libOpenCL.so.1", "");
  for (const std::string& outside : {std::string(), sandbox.path("drivers")}) {
    const Environment variables{{"LD_LIBRARY_PATH", outside}};
    const std::string inside =
        sandbox.shell(variables, "R CMD printenv LD_LIBRARY_PATH | tr -d '\\n'").out;
    ASSERT_GT(inside.size(), outside.size());
    sandbox.run(variables, [&] {
      const std::string address = own_worker_address();
      MachineRecord(sandbox.path("cache")).write({});
      set_variables({{"LD_LIBRARY_PATH", inside}});
      EXPECT_EQ(own_worker_address(), address) << inside;
      EXPECT_TRUE(MachineRecord(sandbox.path("cache")).read()) << inside;
    });
  }
}

}  // namespace
}  // namespace offblas::test
