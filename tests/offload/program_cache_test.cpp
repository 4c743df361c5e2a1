#include "offload/worker/program_cache.hpp"

#include <gtest/gtest.h>
#include <sys/stat.h>

#include "tests/support/compared_trial.hpp"
#include "tests/support/gemm_trial.hpp"
#include "tests/support/sandbox.hpp"
#include "tests/support/worker_client.hpp"
#include "tuning_db/kernel_cache.hpp"
#include "tuning_db/machine_record.hpp"

namespace offblas::test {
namespace {

namespace fs = std::filesystem;

fs::path only_file(const std::string& folder) {
  const std::vector<fs::path> files(fs::directory_iterator(folder), {});
  EXPECT_EQ(files.size(), 1);
  return files.at(0);
}

TEST(ProgramCache, ReturnsOnlyWhatIsWholeAndPrivate) {
  const Sandbox sandbox;
  const ProgramCache cache(sandbox.path("cache"));
  cache.store("recipe", "binary");
  EXPECT_EQ(cache.load("recipe"), "binary");
  EXPECT_EQ(cache.load("another recipe"), std::nullopt);
  const fs::path file = only_file(sandbox.path("cache"));
  chmod(file.c_str(), 0666);
  EXPECT_EQ(cache.load("recipe"), std::nullopt);
  chmod(file.c_str(), 0600);
  fs::resize_file(file, fs::file_size(file) - 1);
  EXPECT_EQ(cache.load("recipe"), std::nullopt);
}

TEST(ProgramCache, ServesTheNextProcessAndMendsItself) {
  Sandbox sandbox;
  const auto run = [&](const std::string& home) {
    sandbox.run_on_device({{"OFFBLAS_HOME", home}},
                          [] { check_random_gemms(Precision::f32, 1, 50, 1); });
  };
  run(sandbox.path("home"));
  const fs::path file = only_file(sandbox.path("home/kernels/s"));
  const auto written = fs::last_write_time(file);
  run(sandbox.path("home"));
  EXPECT_EQ(fs::last_write_time(file), written);
  fs::resize_file(file, 100);
  run(sandbox.path("home"));
  EXPECT_GT(fs::file_size(file), 100);
  run("/dev/null/unwritable");
  EXPECT_EQ(cached_programs(file.parent_path().parent_path()),
            PerPrecision<ProgramSet>{program_set(ProgramId::multiply)});
}

TEST(Programs, ALinearSolveBuildsNoEigenvalueKernel) {
  Sandbox sandbox;
  sandbox.run_on_device({}, [] {
    Random random(1);
    check_lapack("gesv", Precision::f64, 40, 2, random);
    const ProgramSet built = own_worker_board()->summary().built_programs[index_of(Precision::f64)];
    EXPECT_TRUE(built[index_of(ProgramId::factorisations)]);
    EXPECT_FALSE(built[index_of(ProgramId::reductions)]);
  });
  for (const char* kernel : {"latrd_symv", "labrd_gemv", "GROUP_KERNEL orient"}) {
    EXPECT_EQ(lapack_program_source(ProgramId::factorisations).find(kernel), std::string::npos);
    EXPECT_NE(lapack_program_source(ProgramId::reductions).find(kernel), std::string::npos);
  }
}

}  // namespace
}  // namespace offblas::test
