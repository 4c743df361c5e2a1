#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "host/reference/factor_residual.hpp"
#include "offload/device_blas/device_session.hpp"
#include "problem/elements.hpp"
#include "tests/support/per_precision.hpp"
#include "workload/operands.hpp"

namespace offblas::test {
namespace {

void set_element(const MatrixView& matrix, Index row, Index col, double value) {
  with_element_type(matrix.precision, [&]<class Element>(Element) {
    store(matrix, row, col, narrow_to<Element>(value));
  });
}

// The last row leads. In a later leaf, rows of both groups tie.
void check_pivots(DeviceSession& session, Precision precision) {
  constexpr Index kRows = kCooperativeItems + 50, kColumns = 70, kTie = 20;
  Operands operands(make_case(precision, "getrf", {kRows, kColumns, 0}));
  const Factors& factors = operands.factors();
  for (Index row = 0; row < kRows; ++row) set_element(factors.matrix, row, kTie, 0);
  for (const Index row : {Index{100}, Index{200}, kCooperativeItems + 9}) {
    for (Index col = 0; col < kTie; ++col) set_element(factors.matrix, row, col, 0);
    set_element(factors.matrix, row, kTie, row == 100 ? -2 : 2);
  }
  set_element(factors.matrix, kRows - 1, 0, 9);
  const FactorResidual residual(factors, 1);
  session.solve(*operands.routine());
  EXPECT_LT(residual.of(factors), 50);
  EXPECT_EQ(factors.pivots[0], kRows - 1);
  EXPECT_EQ(factors.pivots[kTie], 100);

  // A column of zeros is for the host, but the device's factors must first pass their check.
  operands.refresh();
  for (Index row = 0; row < kRows; ++row) set_element(factors.matrix, row, kTie + 1, 0);
  const auto routine = operands.routine();
  const DeviceSession::Outcome outcome =
      session.run(*routine, routine->plan(session.state(), 1).value());
  EXPECT_FALSE(outcome.fault);
  EXPECT_FALSE(outcome.progress.has_begun());
}

// The groups' rows differ in scale by more than squares can hold, and one column needs no
// reflection.
void check_scales(DeviceSession& session, Precision precision, Index groups) {
  const Index rows = (groups - 1) * kCooperativeItems + 50;
  const double scale = is_double(precision) ? 0x1p600 : 0x1p70;
  for (const bool is_first_larger : {false, true}) {
    Operands operands(make_case(precision, "geqrf", {rows, 19, 0}));
    const Factors& factors = operands.factors();
    const Range larger = is_first_larger ? Range{0, 100} : Range{rows - 30, rows};
    HostBlas().run(scaling(scale, factors.matrix.row_range(larger)));
    for (Index row = 0; row < rows; ++row)
      set_element(factors.matrix, row, 0, row == 0 ? scale : 0);
    const FactorResidual residual(factors, 1);
    session.solve(*operands.routine());
    EXPECT_LT(residual.of(factors), 50);
  }
}

TEST_EACH_PRECISION(CooperativeKernel);

// The library gives these kernels only to GPUs with matrix units, but PoCL's threads can run them
// too.
TEST_P(CooperativeKernel, FactorisesPanelsAcrossWorkGroups) {
  const nlohmann::json device = tested_device();
  if (device["type"] != "cpu" && device["architecture"] != "sm_90")
    GTEST_SKIP() << "needs PoCL or an NVIDIA Hopper GPU";
  sandbox.run({{"OFFBLAS_MODE", "device"}}, [&] {
    const Settings settings = settings_from_environment();
    const auto session = open_session(start_worker(settings), settings, 1);
    KernelParameters kernel =
        session->state().profile.precisions[index_of(precision)].kernels.at(0);
    ASSERT_EQ(session->try_variant({precision, kernel}), "");
    if (kernel.form == KernelForm::portable) kernel = {KernelForm::matrix_unit, 64, 64, 16, 32, 32};
    ASSERT_EQ(session->try_variant(
                  {.precision = precision, .kernel = kernel, .program = ProgramId::factorisations}),
              "");
    check_pivots(*session, precision);
    // A GPU gives a short QR to one work-group, and PoCL can run only as many as it has cores.
    const bool is_gpu = device["type"] != "cpu";
    check_scales(*session, precision, is_gpu ? 6 : 2);
    for (const auto& [m, n] :
         {std::pair<Index, Index>{1, 1}, {17, 40}, {is_gpu ? 1500 : 512, 137}, {700, 601}}) {
      for (const std::string routine : {"getrf", "geqrf", "potrf"}) {
        Operands operands(make_case(precision, routine, {m, routine == "potrf" ? m : n, 0}));
        session->solve(*operands.routine());
        EXPECT_LT(operands.check().value_or(INFINITY), 100) << routine << " " << m << " x " << n;
      }
    }
  });
}

}  // namespace
}  // namespace offblas::test
