#include "host/binding/linpack_probe.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <map>

#include "host/binding/library.hpp"
#include "host/fortran_call.hpp"

namespace offblas {
namespace {

// The arrays of a test call. Their spare zeros keep the call in bounds even if the library was
// compiled with larger reals or integers than expected.
using Reals = std::array<double, 32>;
using Ints = std::array<std::int32_t, 32>;

bool is_near(const Reals& actual, const Reals& wanted) {
  return std::ranges::equal(actual, wanted,
                            [](double one, double other) { return std::abs(one - other) < 1e-12; });
}

// The test's design has three rows. Its first column is zero, and so is aliased, and its second is
// (3, 4, 0). These are the design and its response, and then the factors that dqrdc2 makes of it.
constexpr Reals kDesign{0, 0, 0, 3, 4, 0}, kResponse{5, 0, 1}, kTolerance{1e-7};
constexpr Reals kFactors{-5, 0.8, 0, 0, 0, 0}, kQraux{1.6, 0};
constexpr Ints kRows{3}, kTwoColumns{2}, kOneColumn{1};
constexpr Reals kEffects{-3, -4, 1}, kCoefficients{0.6}, kResiduals{3.2, -2.4, 1};

// The outputs of dqrdc2. The -1 after an integer reveals a write of 64 bits.
struct FactorisationUnderTest {
  Reals x = kDesign, qraux{}, work{};
  Ints rank{0, -1}, pivots{1, 2};

  bool is_right() const {
    return is_near(x, kFactors) && is_near(qraux, kQraux) && rank == Ints{1, -1} &&
           pivots == Ints{2, 1};
  }
};

bool dqrdc2_is_right(void* dqrdc2) {
  FactorisationUnderTest qr;
  call_fortran(dqrdc2, &qr.x, kRows, kRows, kTwoColumns, kTolerance, &qr.rank, &qr.qraux,
               &qr.pivots, &qr.work);
  return qr.is_right();
}

bool dqrls_is_right(void* dqrls) {
  FactorisationUnderTest qr;
  Reals y = kResponse, b{}, residuals{}, effects{};
  call_fortran(dqrls, &qr.x, kRows, kTwoColumns, &y, kOneColumn, kTolerance, &b, &residuals,
               &effects, &qr.rank, &qr.pivots, &qr.qraux, &qr.work);
  return qr.is_right() && is_near(b, kCoefficients) && is_near(residuals, kResiduals) &&
         is_near(effects, kEffects);
}

// Tests one of the routines that apply the factors to y. Only dqrcf takes the last argument.
bool dqrsl_is_right(void* routine, const std::string& name) {
  const std::map<std::string, Reals> answers{{"dqrqty", kEffects},
                                             {"dqrqy", kEffects},
                                             {"dqrcf", kCoefficients},
                                             {"dqrrsd", kResiduals},
                                             {"dqrxb", {1.8, 2.4, 0}}};
  Reals x = kFactors, qraux = kQraux, y = kResponse, result{};
  Ints info{};
  call_fortran(routine, &x, kRows, kOneColumn, &qraux, &y, kOneColumn, &result, &info);
  const bool keeps_y = name == "dqrqty" || name == "dqrqy";
  return is_near(result, answers.at(name)) && is_near(y, keeps_y ? kResponse : kEffects);
}

bool dpofa_is_right(void* dpofa) {
  Reals a{4, 7, 2, 5};
  Ints info{-1, -1};
  call_fortran(dpofa, &a, kTwoColumns, kTwoColumns, &info);
  return is_near(a, {2, 7, 1, 2}) && info == Ints{0, -1};
}

bool dtrsl_is_right(void* dtrsl) {
  constexpr Ints kUpperTriangle{1};
  Reals t{2, 7, 1, 2}, b{4, 4};
  Ints info{-1, -1};
  call_fortran(dtrsl, &t, kTwoColumns, kTwoColumns, &b, kUpperTriangle, &info);
  return is_near(b, {1, 2}) && info == Ints{0, -1};
}

}  // namespace

bool behaves_like_linpack_of_r(void* routine, const std::string& name) {
  // These two are LINPACK's own, and have the same parameters everywhere.
  if (name == "dpofa") return dpofa_is_right(routine);
  if (name == "dtrsl") return dtrsl_is_right(routine);
  // Even a test call could crash another library's dqrls. But only R's code has a dqrdc2, so the
  // other routines are tested only if they lie in one shared object with that.
  const std::optional<Library> library = Library::containing(routine);
  void* dqrdc2 = library ? library->find("dqrdc2_") : nullptr;
  if (dqrdc2 == nullptr || LoadedObject::containing(dqrdc2) != LoadedObject::containing(routine) ||
      !dqrdc2_is_right(dqrdc2))
    return false;
  if (name == "dqrdc2") return routine == dqrdc2;
  return name == "dqrls" ? dqrls_is_right(routine) : dqrsl_is_right(routine, name);
}

}  // namespace offblas
