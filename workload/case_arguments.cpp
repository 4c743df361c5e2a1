#include "workload/case_arguments.hpp"

#include <map>

#include "problem/elements.hpp"
#include "workload/named_call.hpp"

namespace offblas {

// An array of LAPACK's 32-bit integers is allocated as one of floats.
constexpr Precision kIntegerStandIn = Precision::f32;

CaseArguments::CaseArguments(Case described, bool has_memory)
    : shape(std::move(described)),
      alpha(encode(1, shape.precision)),
      beta(encode(shape.beta, shape.precision)),
      has_memory_(has_memory) {
  if (shape.is_spectral()) {
    allocate_spectral();
  } else {
    for (std::size_t i = 0; MatrixView * matrix : {&a, &b, &c}) {
      auto [rows, cols] = shape.dimensions()[i++];
      if (shape.row_major) std::swap(rows, cols);
      *matrix = allocate(shape.precision, rows, cols * shape.count);
    }
  }
  if (shape.is_factorisation()) {
    iwork = allocate(kIntegerStandIn, c.cols);
    taus = allocate(shape.precision, c.cols);
    work = allocate(shape.precision, 128 * c.cols);  // geqrf wants n times its block size.
    rwork = allocate(Precision::f64, 2 * c.cols);
  }
  first_addresses_ = follow_signature();
}

MatrixView CaseArguments::allocate(Precision precision, Index rows, Index cols) {
  if (!has_memory_) return col_major(precision, nullptr, rows, cols, rows);
  // OpenBLAS's spectral routines read past the ends of their operands.
  const Index slack_bytes = shape.is_spectral() ? 4096 : 0;
  void* data =
      std::malloc(std::max<Index>(1, rows * cols * element_bytes(precision) + slack_bytes));
  if (!storage_.emplace_back(data, &std::free))
    throw std::runtime_error("not enough memory for the operands");
  return col_major(precision, data, rows, cols, rows);
}

void CaseArguments::allocate_spectral() {
  const Index m = shape.sizes[0], n = shape.sizes[1], length = std::min(m, n);
  const Precision precision = shape.precision, reals = real_precision(precision);
  for (MatrixView* each : {&a, &old_a}) *each = allocate(precision, m, n);
  for (MatrixView* each : {&b, &old_b})
    *each = allocate(precision, std::max(m, n), shape.is_generalised() ? n : 1);
  if (!shape.family.starts_with("ge"))
    old_a.shape = old_b.shape = {Structure::hermitian, shape.flags.ends_with('L')};
  left = allocate(precision, m, length);
  right = allocate(precision, length, n);
  values = allocate(shape.family == "geev" ? precision : reals, length);
  off_diagonal = allocate(reals, length);
  taus = allocate(precision, 2 * length);
  // The workspaces are large enough for any driver, which spares a query. Only the pages that a
  // library touches take memory.
  const Index work_size =
      std::min(5 * length * length + 256 * (m + n) + 8192, has_memory_ ? INT32_MAX : INT64_MAX);
  work = allocate(precision, work_size);
  rwork = allocate(reals, work_size + (is_complex(precision) ? 2 * m * n : 0));
  iwork = allocate(kIntegerStandIn, 64 * length);
}

// Lists the arguments that Case::signature names.
std::vector<In> CaseArguments::follow_signature() const {
  static constexpr Index kOne = 1;
  static constexpr double kZero = 0;
  const auto& [m, n, k] = shape.sizes;
  const std::map<char, In> scalars{{'m', &m},     {'n', &n},    {'k', &k},
                                   {'@', &alpha}, {'#', &beta}, {'+', &kOne},
                                   {'_', &kZero}, {'!', "A"},   {'?', &found}};
  const std::map<int, const MatrixView*> arrays{{'a', &a},
                                                {'b', &b},
                                                {'c', &c},
                                                {'u', &left},
                                                {'v', &right},
                                                {'s', &values},
                                                {'e', &off_diagonal},
                                                {'j', &off_diagonal},
                                                {'t', &taus},
                                                {'w', &work},
                                                {'r', &rwork},
                                                {'i', &iwork}};
  std::vector<In> all;
  for (const char letter : shape.signature()) {
    if (std::isdigit(letter) != 0) {
      all.push_back(&shape.flags.at(letter - '0'));
    } else if (scalars.contains(letter)) {
      all.push_back(scalars.at(letter));
    } else {
      const MatrixView* array = arrays.at(std::tolower(letter));
      if (array == &rwork && !is_complex(shape.precision)) continue;
      if (letter == 'j' && is_complex(shape.precision)) continue;
      all.push_back(array->data);
      if (std::isupper(letter) != 0) all.push_back(&array->rows);
    }
  }
  if (shape.is_lapack()) all.push_back(&info);
  return all;
}

std::array<void*, 3> CaseArguments::matrices(Index item) const {
  const auto of = [&](const MatrixView& all) { return all.at(0, all.cols / shape.count * item); };
  return {of(a), of(b), of(c)};
}

std::vector<In> CaseArguments::addresses(Index item) const {
  std::vector<In> all = first_addresses_;
  const std::array first = matrices(0), own = matrices(item);
  for (std::size_t i = 0; i < own.size(); ++i) std::ranges::replace(all, first[i], own[i]);
  return all;
}

Factors CaseArguments::factors() const {
  if (shape.family == "potrf")
    return {Factorisation::cholesky, c.as_triangle(Structure::triangular, shape.flags == "L")};
  if (shape.family == "getrf") return {Factorisation::lu, c, {iwork.data}};
  if (shape.family.ends_with("trf"))
    return {
        Factorisation::lu, c.as_triangle(Structure::hermitian, shape.flags == "L"), {iwork.data}};
  return {Factorisation::qr, c, {shape.family == "geqp3" ? iwork.data : nullptr}, taus};
}

// A call that runs writes 32-bit pivots, as the libraries do. One that is only planned may be too
// large for its workspace's size to fit in 32 bits.
std::unique_ptr<Routine> CaseArguments::routine() const {
  return decode_call(shape.routine(), first_addresses_, /*wide_integers=*/!has_memory_);
}

}  // namespace offblas
