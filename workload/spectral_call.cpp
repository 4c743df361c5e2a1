#include "workload/spectral_call.hpp"

#include <fmt/format.h>

#include <map>
#include <numeric>

#include "offload/verify/rounding.hpp"
#include "routines/svd/gelsd.hpp"
#include "routines/svd/gesvd.hpp"
#include "routines/symmetric_eigen/syev.hpp"

namespace offblas {
namespace {

// Builds a Routine from Fortran arguments by the same `decode` function that a program's call goes
// through.
template <class Algorithm, class... Parameters>
std::unique_ptr<Routine> routine_from(Algorithm (*decode)(Decoding&, Parameters...),
                                      Precision precision, const Addresses& addresses) {
  const Convention convention{precision, /*is_cblas=*/false, /*wide_integers=*/true};
  Decoding call(convention, Decoding::kColMajor);
  return [&]<int... I>(std::integer_sequence<int, I...>) {
    return std::make_unique<LapackRoutine<Algorithm>>(
        decode(call, convention.convert<Parameters>(addresses[I], I + 1)...));
  }
  (std::make_integer_sequence<int, sizeof...(Parameters)>());
}

// `routine_from` for one decoder, with a type that is the same for every family.
template <auto kDecode>
std::unique_ptr<Routine> decoded_by(Precision precision, const Addresses& addresses) {
  return routine_from(kDecode, precision, addresses);
}

struct SpectralFamily {
  // The Fortran arguments, one letter each, without `info`:
  //   0 1  that flag of the case     A B U V  a matrix, then its leading dimension
  //   !    the range "A", for all    s e t    the values, the off-diagonal, tau (or ifail, isuppz)
  //   m n  the sizes                 c        an integer that the routine returns
  //   + _  the integer 1, a real 0   W R I    work, rwork or iwork, then its size
  //                                  r i      rwork or iwork, without a size
  std::string_view signature;
  SpectralCall::Flags flags;
  std::unique_ptr<Routine> (*routine)(Precision, const Addresses&);
};

const std::map<std::string, SpectralFamily>& spectral_families() {
  constexpr SpectralCall::Flags kEigen{"VL", "[NV][LU]"}, kPair{"VL", "V[LU]"}, kSvd{"S", "[NS]"};
  static const std::map<std::string, SpectralFamily> table{
      {"syev", {"01nAsWr", kEigen, decoded_by<decode_syev>}},
      {"syevd", {"01nAsWRI", kEigen, decoded_by<decode_syevd>}},
      {"syevx", {"0!1nA__++_csUWrit", kEigen, decoded_by<decode_syevx>}},
      {"syevr", {"0!1nA__++_csUtWRI", kEigen, decoded_by<decode_syevr>}},
      {"sygv", {"+01nABsWr", kPair, decoded_by<decode_sygv>}},
      {"sygvd", {"+01nABsWRI", kPair, decoded_by<decode_sygvd>}},
      {"sytrd", {"0nAsetW", {"L", "[LU]"}, decoded_by<Sytrd::decode>}},
      {"gebrd", {"mnAsettW", {"", ""}, decoded_by<Gebrd::decode>}},
      {"gesdd", {"0mnAsUVWri", kSvd, decoded_by<decode_gesdd>}},
      {"gesvd", {"00mnAsUVWr", kSvd, decoded_by<decode_gesvd>}},
      {"gelsd", {"mn+ABs_cWri", {"", ""}, decoded_by<decode_gelsd>}}};
  return table;
}

// Turns heevd into syevd, and so on.
std::string real_name(const std::string& family) {
  return family.starts_with("he") ? "sy" + family.substr(2) : family;
}

// The first column, widened to a Vector.
Vector column_of(const MatrixView& matrix) { return times(matrix.col_range({0, 1}), {1}); }

double length_of(const Vector& vector) {
  return std::sqrt(std::transform_reduce(vector.begin(), vector.end(), 0.0, std::plus(),
                                         [](Scalar each) { return std::norm(each); }));
}

Vector elementwise(Vector left, const Vector& right, auto operation) {
  std::ranges::transform(left, right, left.begin(), operation);
  return left;
}

double relative_error(const Vector& actual, const Vector& wanted) {
  return length_of(elementwise(actual, wanted, std::minus())) / length_of(wanted);
}

}  // namespace

std::optional<SpectralCall::Flags> SpectralCall::flags_of(const std::string& family,
                                                          Precision precision) {
  const auto found = spectral_families().find(real_name(family));
  if (found == spectral_families().end() || family.starts_with(is_complex(precision) ? "sy" : "he"))
    return std::nullopt;
  return found->second.flags;
}

SpectralCall::SpectralCall(Case shape, bool has_operands)
    : shape_(std::move(shape)), family_(real_name(shape_.family)) {
  const Index m = shape_.sizes[0], n = shape_.sizes[1], length = std::min(m, n);
  const Precision precision = shape_.precision,
                  reals = is_double(precision) ? Precision::f64 : Precision::f32;
  const auto make = [&](Operand operand, Precision type, Index rows, Index cols = 1) {
    constexpr Index kSlackBytes = 4096;  // OpenBLAS reads past the ends of its operands.
    void* data =
        has_operands ? std::malloc(rows * cols * element_bytes(type) + kSlackBytes) : nullptr;
    if (has_operands && !storage_.emplace_back(data, &std::free))
      throw std::runtime_error("not enough memory for the operands");
    views_[operand] = col_major(type, data, rows, cols, rows);
  };
  for (const Operand each : {a, old_a}) make(each, precision, m, n);
  for (const Operand each : {b, old_b})
    make(each, precision, std::max(m, n), family_.starts_with("sygv") ? n : 1);
  make(left, precision, m, length);
  make(right, precision, length, n);
  for (const Operand each : {values, off_diagonal}) make(each, reals, length);
  make(taus, precision, 2 * length);
  // The workspaces are large enough for any driver, which spares a query. Only the pages that a
  // library touches take memory.
  const Index work_size = std::min<Index>(INT32_MAX, 5 * length * length + 256 * (m + n) + 8192);
  make(work, precision, work_size);
  make(rwork, reals, work_size + (is_complex(precision) ? 2 * m * n : 0));
  make(iwork, Precision::f32, 64 * length);  // f32 stands for 32-bit integers.
  if (!family_.starts_with("sy")) return;
  const Shape hermitian{Structure::hermitian, shape_.flags.ends_with('L')};
  views_[old_a].shape = views_[old_b].shape = hermitian;
}

Addresses SpectralCall::arguments(bool has_rwork, const Index* workspace_size) const {
  static constexpr Index kOne = 1;
  static constexpr double kZero = 0;
  Addresses all;
  const auto add = [&](Operand operand, bool has_size) {
    all.push_back(views_[operand].data);
    if (has_size)
      all.push_back(operand >= work && workspace_size != nullptr ? workspace_size
                                                                 : &views_[operand].rows);
  };
  const std::map<char, const void*> scalars{{'0', shape_.flags.data()},
                                            {'1', shape_.flags.data() + 1},
                                            {'!', "A"},
                                            {'m', shape_.sizes.data()},
                                            {'n', &shape_.sizes[1]},
                                            {'+', &kOne},
                                            {'_', &kZero},
                                            {'c', &count_}};
  const std::map<char, Operand> operands{
      {'A', a},    {'B', b},    {'U', left},  {'V', right}, {'s', values}, {'e', off_diagonal},
      {'t', taus}, {'W', work}, {'R', rwork}, {'r', rwork}, {'I', iwork},  {'i', iwork}};
  for (const char letter : spectral_families().at(family_).signature) {
    if (scalars.contains(letter)) {
      all.push_back(scalars.at(letter));
    } else if (has_rwork || operands.at(letter) != rwork) {
      add(operands.at(letter), std::isupper(letter) != 0);
    }
  }
  return all;
}

std::unique_ptr<Routine> SpectralCall::routine() const {
  // The decoders take the real form's arguments in every precision, and check the workspaces'
  // sizes.
  static constexpr Index kAmple = INT64_MAX;
  return spectral_families().at(family_).routine(shape_.precision,
                                                 arguments(/*has_rwork=*/false, &kAmple));
}

void SpectralCall::refresh(std::uint64_t seed) {
  for (const Operand each : {a, old_a}) randomize(views_[each], 2 * seed);
  for (const Operand each : {b, old_b}) {
    randomize(views_[each], 2 * seed + 1);
    if (family_.starts_with("sygv")) strengthen_diagonal(views_[each]);
  }
}

Addresses SpectralCall::fortran_arguments() const {
  Addresses all = arguments(/*has_rwork=*/is_complex(shape_.precision));
  all.push_back(&info_);
  return all;
}

// The check of a call that returns no vectors. Unitary transformations preserve the Frobenius norm,
// so the values, or the two diagonals of a reduction, must have the norm of the original matrix.
double SpectralCall::residual_of_norm() const {
  const MatrixView& matrix = views_[old_a];
  long double squares = 0;
  with_element_type(matrix.precision, [&]<class Element>(Element) {
    for_each_element<Element>(matrix, matrix.whole(),
                              [&](Index, Index, Element each) { squares += std::norm(each); });
  });
  // Only the reductions have an off-diagonal, and a tridiagonal matrix has it twice.
  const MatrixView band = views_[off_diagonal].row_range(
      {0, family_.ends_with("rd") ? views_[off_diagonal].rows - 1 : 0});
  const double norm =
      std::hypot(length_of(column_of(views_[values])),
                 std::sqrt(family_ == "sytrd" ? 2 : 1) * length_of(column_of(band)));
  return std::abs(norm / std::sqrt(static_cast<double>(squares)) - 1);
}

// The check of a call that returns vectors. With a random vector x and the values S, it tests
// A V x = B U S x and V' B V x = x. B is the identity except in sygv, and U is V for an
// eigensolver.
double SpectralCall::residual_of_vectors() const {
  const MatrixView& matrix = views_[old_a];
  const auto adjoint = [](const MatrixView& view) { return view.transposed().conjugate(); };
  if (family_ == "gelsd") {
    const Vector image = times(matrix, column_of(views_[b].row_range({0, matrix.cols})));
    // The residual of the normal equations A' A x = A' b, relative to the size of their terms.
    const Vector sides = column_of(views_[old_b].row_range({0, matrix.rows}));
    return relative_error(times(adjoint(matrix), image), times(adjoint(matrix), sides)) /
           (1 + std::sqrt(matrix.rows) * length_of(column_of(views_[b])) / length_of(sides));
  }
  Vector probe(views_[values].rows);
  for (std::size_t i = 0; i < probe.size(); ++i) probe[i] = uniform(i + 1);
  // A driver without a U argument returns its vectors in place of A.
  const bool has_vector_argument =
      spectral_families().at(family_).signature.find('U') != std::string_view::npos;
  const MatrixView& u = views_[has_vector_argument ? left : a];
  const MatrixView v = family_.starts_with("sy") ? u : adjoint(views_[right]);
  const auto weighted = [&](const Vector& x) {
    return family_.starts_with("sygv") ? times(views_[old_b], x) : x;
  };
  const Vector by_v = times(v, probe),
               scaled = elementwise(probe, column_of(views_[values]), std::multiplies());
  return relative_error(times(matrix, by_v), weighted(times(u, scaled))) +
         relative_error(times(adjoint(v), weighted(by_v)), probe);
}

double SpectralCall::check() const {
  const bool has_vectors = !shape_.flags.starts_with('N') && !family_.ends_with("rd");
  const double residual =
      (has_vectors ? residual_of_vectors() : residual_of_norm()) / unit_roundoff(shape_.precision);
  // The backward error may grow with the order. The test is negated so that NaN fails it too.
  if (info_ != 0 || !(residual < static_cast<double>(200 + 4 * views_[values].rows)))
    throw std::runtime_error(
        fmt::format("WRONG RESULT: info {}, and a residual of {:.1e} roundings", info_, residual));
  return residual;
}

}  // namespace offblas
