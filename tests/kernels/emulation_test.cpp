// Double precision on int8 units.

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <set>

#include "offload/dispatch/calibration.hpp"
#include "tests/support/compared_trial.hpp"
#include "tests/support/gemm_trial.hpp"
#include "tests/support/profiles.hpp"
#include "tests/support/sandbox.hpp"
#include "tests/support/svd_trial.hpp"
#include "tests/support/trial.hpp"
#include "tuning_db/database.hpp"
#include "tuning_db/fields.hpp"

namespace offblas::test {
namespace {

const Environment kEmulated{{"OFFBLAS_FP64", "emulated"}};

using Entries = std::function<double(Index line, Index k)>;

// The largest error of a product, in roundings of the sum of its terms' sizes. The reference splits
// each term exactly, and adds them up with what their sum loses.
double componentwise_error(Index m, Index n, Index k, const Entries& left, const Entries& right) {
  std::vector<double> a(m * k), b(n * k), c(m * n, NAN);
  for (Index i = 0; i < m * k; ++i) a[i] = left(i / k, i % k);
  for (Index i = 0; i < n * k; ++i) b[i] = right(i / k, i % k);
  call_blas({}, Precision::f64, "gemm",
            {Layout{}, op_flag('T'), op_flag('N'), m, n, k, Scalar(1), a.data(), k, b.data(), k,
             Scalar(0), c.data(), m});
  long double worst = 0;
  for (Index i = 0; i < m * n; ++i) {
    long double sum = 0, lost = 0, sizes = 0;
    for (Index at = 0; at < k; ++at) {
      const double x = a[i % m * k + at], y = b[i / m * k + at], term = x * y;
      const long double next = sum + term;
      lost += (std::abs(sum) >= std::abs(term) ? sum - next + term : term - next + sum) +
              std::fma(x, y, -term);
      sum = next;
      sizes += std::abs(term);
    }
    const long double error = std::abs(c[i] - sum - lost);
    if (std::isnan(error)) return NAN;
    if (error > 0) worst = std::max(worst, error / (sizes * 0x1p-53L));
  }
  return static_cast<double>(worst);
}

struct Emulating : testing::Test {
  // With all of its bits set at random.
  double any(int exponents = 0) {
    const auto digits = static_cast<double>(random.between(-(Index{1} << 62), Index{1} << 62));
    return std::ldexp(digits, static_cast<int>(random.between(-exponents, exponents)) - 62);
  }
  Entries spread(int exponents) {
    return [this, exponents](Index, Index) { return any(exponents); };
  }
  Environment through_layer(const std::string& fault) const {
    return {{"LD_PRELOAD", build_folder() / "tests/libfault_layer.so"},
            {"FAULT", fault},
            {"FAULT_FIRED", sandbox.path("fired")}};
  }

  Sandbox sandbox;
  Random random{1};
};

TEST_F(Emulating, IsMoreAccurateThanAnOrdinaryProductOnOrdinaryData) {
  const Outcome outcome = sandbox.run_on_device(kEmulated, [&] {
    for (const Index k : {1, 2, 17, 300, 5000})
      EXPECT_LE(componentwise_error(37, 21, k, spread(0), spread(0)), 1.25) << k;
    const auto positive = [&](Index, Index) { return std::abs(any()); };
    EXPECT_LE(componentwise_error(30, 20, 3000, positive, positive), 2);
    // Each line has its own scale.
    const auto graded = [&](Index line, Index) {
      return std::ldexp(any(), 30 * static_cast<int>(line) - 450);
    };
    EXPECT_LE(componentwise_error(30, 30, 200, graded, graded), 1.25);
    // It goes in several parts, whose sums round.
    EXPECT_LE(componentwise_error(3, 2, 140'000, spread(0), spread(0)), 1.25);
  });
  EXPECT_EQ(outcome.emulated_calls, 8);
}

TEST_F(Emulating, MeetsTheComponentwiseBoundOnHardData) {
  constexpr Index kSize = 40, kDepth = 240;
  const Outcome outcome = sandbox.run_on_device(kEmulated, [&] {
    const auto sparse = [&](Index, Index) { return random.between(0, 19) == 0 ? any() : 0; };
    const auto triangle = [&](Index line, Index k) { return k <= line ? any() : 0; };
    const auto opposite = [&](Index line, Index k) { return k >= line ? any() : 0; };
    double last = 0;
    const auto twice = [&](Index, Index k) { return k % 2 == 0 ? last = any() : last; };
    const auto cancelling = [&](Index, Index k) {
      return k % 2 == 0 ? last = any() : std::nextafter(-last, 0);
    };
    const auto constant = [](Index, Index) { return 1 / 3.0; };
    const auto spike = [&](Index line, Index k) { return k == line ? 1e4 : any(); };
    const std::map<std::string, std::pair<Entries, Entries>> cases{
        {"sparse", {sparse, sparse}},        {"triangles", {triangle, opposite}},
        {"cancelling", {twice, cancelling}}, {"constant", {constant, constant}},
        {"spikes", {spike, spike}},          {"spread", {spread(12), spread(12)}}};
    for (const auto& [name, operands] : cases)
      EXPECT_LE(componentwise_error(kSize, kSize, kDepth, operands.first, operands.second), 4)
          << name;
  });
  EXPECT_EQ(outcome.emulated_calls, 6);
}

// The spike meets only zeros, so the rest of its line must keep its bits. The guard's one
// work-group has fewer items than there are lines.
TEST_F(Emulating, FindsOneHardLineAmongManyOrdinaryOnes) {
  constexpr Index kLines = 600, kDepth = 100;
  const Outcome outcome = sandbox.run_on_device(kEmulated, [&] {
    const auto other = [&](Index, Index k) { return k == 0 ? 0 : any(); };
    for (const Index hard : {Index{0}, Index{255}, Index{256}, kLines - 1}) {
      const auto spike = [&](Index line, Index k) { return line == hard && k == 0 ? 1e4 : any(); };
      EXPECT_LE(componentwise_error(kLines, 8, kDepth, spike, other), 2) << "row " << hard;
      EXPECT_LE(componentwise_error(8, kLines, kDepth, other, spike), 2) << "column " << hard;
    }
  });
  EXPECT_EQ(outcome.emulated_calls, 8);
}

TEST_F(Emulating, LeavesTooWideASpanToTheNativeKernel) {
  constexpr Index kDepth = 100;
  const Outcome outcome = sandbox.run_on_device(kEmulated, [&] {
    const auto scaled = [&](int sign) {
      return [this, sign](Index, Index k) {
        return std::ldexp(any(), sign * (8 * static_cast<int>(k) - 400));
      };
    };
    EXPECT_LE(componentwise_error(30, 30, kDepth, scaled(1), scaled(-1)), kDepth / 4);
    EXPECT_LE(componentwise_error(30, 30, kDepth, spread(200), spread(200)), kDepth / 4);
    for (const long double special : {NAN, INFINITY}) {
      GemmTrial trial({Precision::f64, 20, 20, 20}, random);
      trial.a.set(3, 4, special);
      trial.check();
    }
  });
  EXPECT_EQ(outcome.emulated_calls, 0);
}

TEST_F(Emulating, IsExactOnWholeNumbersAndWithTheIdentity) {
  const Outcome outcome = sandbox.run_on_device(kEmulated, [&] {
    for (const Index most : {0, 1, 9, 1 << 20}) {
      const auto whole = [&](Index, Index) {
        return static_cast<double>(random.between(-most, most));
      };
      EXPECT_EQ(componentwise_error(33, 18, 500, whole, whole), 0) << most;
    }
    const auto identity = [](Index line, Index k) { return line == k ? 1 : 0; };
    EXPECT_EQ(componentwise_error(40, 40, 40, spread(0), identity), 0);
    const auto subnormal = [&](Index, Index) {
      return static_cast<double>(random.between(-99, 99)) * 0x1p-1074;
    };
    EXPECT_EQ(componentwise_error(9, 9, 9, subnormal, identity), 0);
  });
  EXPECT_EQ(outcome.emulated_calls, 6);
}

TEST_F(Emulating, ServesEveryRoutineInBothPrecisions) {
  // A LAPACK routine multiplies only between blocks, and a GPU's blocks are wider than a CPU's.
  const Index order = tested_device()["type"] == "cpu" ? 70 : 600;
  for (const Precision precision : {Precision::f64, Precision::c128}) {
    const Outcome outcome = sandbox.run_on_device(kEmulated, [&] {
      check_random_gemms(precision, 12, 90, 1);
      for (const std::string& routine : level3_routines(precision))
        Trial(routine, precision, {90, 70, 50}, random).check();
      for (const char* routine : {"gesv", "posv", "getri", "gels"})
        check_lapack(routine, precision, order, order - 10, random);
      SvdTrial("S", precision, 50, 40, random).check();
    });
    EXPECT_GE(outcome.emulated_calls, outcome.all_device_calls() - 2)
        << "a triangle may be one block";
  }
}

TEST_F(Emulating, GoesInPartsWhereMemoryIsShort) {
  if (tested_device()["type"] != "cpu") GTEST_SKIP() << "needs small tiles";
  const Outcome outcome = sandbox.run_on_device(
      {{"OFFBLAS_FP64", "emulated"}, {"OFFBLAS_DEVICE_MEMORY", "3M"}},
      [&] { EXPECT_LE(componentwise_error(200, 150, 300, spread(0), spread(0)), 2); });
  EXPECT_EQ(outcome.emulated_calls, 1);
}

TEST_F(Emulating, RunsProductsOnADeviceWithoutFp64) {
  Environment variables = through_layer("fp64 0 -");
  const Outcome products = sandbox.run_on_device(variables, [&] {
    for (const Precision precision : {Precision::f64, Precision::c128}) {
      check_random_gemms(precision, 4, 90, 1);
      for (const char* routine : {"syrk", "symm", "syr2k"})
        Trial(routine, precision, {90, 70, 50}, random).check();
    }
  });
  EXPECT_EQ(products.emulated_calls, 14);

  variables["OFFBLAS_MODE"] = "device";
  const Outcome rest = sandbox.run(variables, [&] {
    Trial("trsm", Precision::f64, {90, 70, 50}, random).check();
    check_lapack("getrf", Precision::f64, 50, 50, random);
    EXPECT_LE(componentwise_error(30, 30, 100, spread(200), spread(200)), 25);
    GemmTrial trial({Precision::f64, 20, 20, 20}, random);
    for (Index row = 0; row < 20; ++row) trial.a.set(row, 4, INFINITY);
    trial.check();
  });
  EXPECT_EQ(rest.all_device_calls(), 0);
  EXPECT_EQ(rest.faults, 0);
  EXPECT_EQ(rest.err, "");
}

TEST_F(Emulating, IsRightInEveryShippedVariant) {
  const bool is_hopper = tested_device()["architecture"] == "sm_90";
  std::set<nlohmann::json> variants;
  for (const DeviceInfo& device : devices_with_profiles()) {
    const Profile profile = find_profile(device, {}).profile;
    for (const Int8Kernel& int8 : profile.emulation.kernels) {
      // Hopper has the real units, and any other device the simulated ones.
      const bool is_nvidias = int8.form == Int8Form::mma_sync || int8.form == Int8Form::wgmma;
      if (is_nvidias == is_hopper) variants.insert(fields_of(int8));
    }
  }
  ASSERT_GE(variants.size(), is_hopper ? 4 : 9);
  for (const nlohmann::json& variant : variants) {
    SCOPED_TRACE(variant.dump());
    sandbox.set_profile({{"emulation", {{"kernels", {variant}}}}});
    Environment variables =
        variant["form"] == "portable" ? Environment{} : through_layer("units 0 -");
    variables.insert(kEmulated.begin(), kEmulated.end());
    const Outcome outcome = sandbox.run_on_device(variables, [&] {
      const Index m = is_hopper ? 300 : 70, n = is_hopper ? 140 : 40, k = is_hopper ? 1100 : 70;
      EXPECT_LE(componentwise_error(m, n, k, spread(0), spread(0)), 1.25);
      // The guard of these takes a product of sizes.
      const auto sparse = [&](Index, Index) { return random.between(0, 3) == 0 ? any() : 0; };
      EXPECT_LE(componentwise_error(m, n, k, sparse, sparse), 1.25);
    });
    EXPECT_EQ(outcome.emulated_calls, 2);
  }
}

TEST_F(Emulating, GivesWayToTheNextVariantAndThenToTheNativeKernel) {
  const auto sound = fields_of(Int8Kernel{Int8Form::portable, 64, 32, 32, 8, 4}),
             unbuildable = fields_of(Int8Kernel{Int8Form::rdna3, 64, 32, 32, 16, 16, 0, 32});
  for (const bool has_next : {true, false}) {
    sandbox.set_profile({{"emulation",
                          {{"kernels", has_next ? nlohmann::json{unbuildable, sound}
                                                : nlohmann::json::array({unbuildable})}}}});
    const Outcome outcome =
        sandbox.run({{"OFFBLAS_MODE", "device"}, {"OFFBLAS_FP64", "emulated"}}, one_gemm);
    EXPECT_EQ(outcome.all_device_calls(), 1);
    EXPECT_EQ(outcome.emulated_calls, has_next ? 1 : 0);
    EXPECT_EQ(count_of("disabling the kernel int8 rdna3", outcome.err), 1);
  }
}

TEST_F(Emulating, IsBuiltForALongCallWhereItGainsLittle) {
  if (tested_device()["type"] != "cpu") GTEST_SKIP() << "needs small tiles";
  sandbox.set_profile(
      {{"build_seconds", 0.05},
       {"precisions",
        {{"d",
          {{"gflops_per_compute_unit", 0.1 / tested_device()["compute_units"].get<double>()}}}}},
       {"emulation",
        {{"gflops_per_compute_unit", 0.145 / tested_device()["compute_units"].get<double>()},
         {"half_rate_size", 1}}}});
  const Outcome outcome = sandbox.run_on_device({}, [&] {
    for (const Index size : {64, 192, 64})
      EXPECT_LE(componentwise_error(size, size, size, spread(0), spread(0)), 9);
  });
  EXPECT_EQ(outcome.emulated_calls, 1);
}

TEST_F(Emulating, IsTimedAtTheFirstUseOfADeviceWithSlowFp64) {
  sandbox.set_profile({{"emulation", {{"gflops_per_compute_unit", 1e6}}}});
  sandbox.run({{"OFFBLAS_MODE", "device"}}, [] {
    const Settings settings = settings_from_environment();
    const auto session = open_session(start_worker(settings), settings, 1);
    DeviceState& device = session->state();
    const KernelParameters kernel = device.kernel(Precision::f64);
    ASSERT_EQ(session->try_variant({Precision::f64, kernel}), "");
    const Int8Kernel sound = device.profile.emulation.kernels.front(),
                     refused{Int8Form::rdna3, 64, 32, 32, 16, 16, 0, 32};
    device.profile.emulation.kernels = {refused, sound};
    const nlohmann::json fields =
        calibrate(*session, Precision::f64, Host::busy, [&](const Int8Kernel& int8) {
          return int8 != refused &&
                 session->try_variant({Precision::f64, kernel, ProgramId::emulation, int8}).empty();
        });
    EXPECT_EQ(fields["emulation"]["kernels"][0], fields_of(sound));
    EXPECT_LT(fields["emulation"]["gflops_per_compute_unit"], 1e4);
    EXPECT_GT(session->worker().channel().emulated_products, 0);
  });
}

TEST(EmulationChoice, FollowsTheRatesOfTheDeviceAndTheShapeOfTheCall) {
  const auto emulates = [](const DeviceState& device, Index m, Index n, Index k) {
    return StreamedTask<>(unbacked_gemm(Precision::f64, m, n, k))
        .plan(device, 16)
        .value()
        .int8_kernel()
        .has_value();
  };
  DeviceState consumer = stored_state(made_up_device(DeviceType::gpu, "nvidia", "sm_89"), {});
  EXPECT_TRUE(emulates(consumer, 4096, 4096, 4096));
  EXPECT_FALSE(emulates(consumer, 4096, 4096, 4));
  EXPECT_FALSE(emulates(consumer, 16, 16, 16));
  EXPECT_TRUE(emulates(consumer, 256, 256, 256)) << "its few tiles leave most fp64 units idle";
  consumer.fp64 = Fp64Mode::native;
  EXPECT_FALSE(emulates(consumer, 4096, 4096, 4096));

  DeviceState datacentre = stored_state(hopper(), {});
  EXPECT_FALSE(emulates(datacentre, 8192, 8192, 8192));
  EXPECT_TRUE(emulates(datacentre, 32768, 32768, 32768));
  // An H20 has the same profile, until it has been measured.
  datacentre.profile.precisions[index_of(Precision::f64)].flops_per_compute_unit = 13e9;
  EXPECT_TRUE(emulates(datacentre, 8192, 8192, 8192));
}

// Each cut repeats a conversion or the reconstruction.
TEST(EmulationChoice, LeavesAStripWholeIfOneWorkspaceFits) {
  const DeviceState device = stored_state(hopper(), {});
  const TilePlan plan = StreamedTask<>(unbacked_gemm(Precision::f64, 32768, 32768, 32768))
                            .plan(device, 16)
                            .value()
                            .tiles.at(0);
  const ProductSizes strip = plan.strip();
  const ProductSizes part = plan.emulation.value().parts_of(Precision::f64, strip, 128).value();
  EXPECT_EQ(std::tie(part.m, part.n, part.k), std::tie(strip.m, strip.n, strip.k));
  EXPECT_GE(plan.pool_bytes[index_of(Pool::partials)], plan.emulation.value().room);
  EXPECT_TRUE(device.limits.allow(plan.pool_bytes));
}

TEST(EmulationChoice, CutsTheDepthOnlyWhereItIsMuchTheLongest) {
  Emulation emulation{{Int8Form::portable, 64, 32, 32, 8, 4}, 1};
  const auto part_of = [&](const ProductSizes& sizes) {
    emulation.room = emulation.bytes(Precision::f64, sizes) - 1;
    const ProductSizes part = emulation.parts_of(Precision::f64, sizes, 64).value();
    return std::array{part.m, part.n, part.k};
  };
  EXPECT_THAT(part_of({1024, 2048, 2048}), testing::ElementsAre(1024, 1024, 2048));
  EXPECT_THAT(part_of({1024, 1024, 4096}), testing::ElementsAre(1024, 1024, 2048));
}

}  // namespace
}  // namespace offblas::test
