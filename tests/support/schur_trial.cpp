#include "tests/support/schur_trial.hpp"

#include <gtest/gtest.h>

#include "tests/support/blas_call.hpp"

namespace offblas::test {
namespace {

Dense identity(Index order) {
  return diagonal_matrix(order, order, [](Index) { return 1; });
}

// The matrix without the elements that are more than `depth` below the diagonal.
Dense down_to(Index depth, const Dense& matrix) {
  return Dense::of(matrix.rows, matrix.cols,
                   [&](Index row, Index col) { return row > col + depth ? 0 : matrix(row, col); });
}

long double frobenius(const Dense& matrix) {
  long double squares = 0;
  for (const Exact& value : matrix.values) squares += std::norm(value);
  return std::sqrt(squares);
}

template <class Real>
std::int32_t has_positive_real_part(const Real* value) {
  return *value > 0 ? 1 : 0;
}

// Expects a quasi-triangular matrix with standardised blocks, which have these eigenvalues.
void expect_schur_form(const Dense& t, const std::vector<Exact>& values, Precision precision) {
  EXPECT_EQ(t.values, down_to(is_complex(precision) ? 0 : 1, t).values);
  for (Index i = 0; i < t.rows; ++i) {
    if (i + 1 == t.rows || t(i + 1, i) == Exact(0)) {
      EXPECT_EQ(t(i, i), values[i]);
      continue;
    }
    const Exact value = t(i, i) + std::sqrt(Exact((t(i, i + 1) * t(i + 1, i)).real()));
    EXPECT_GT(value.imag(), 0);
    EXPECT_LE(std::abs(value - values[i]), 4 * roundoff_in(precision) * value.imag());
    EXPECT_EQ(t(i, i), t(i + 1, i + 1));
    EXPECT_EQ(values[i + 1], std::conj(values[i]));
    ++i;
  }
}

// Turns the two columns of each conjugate pair into two complex vectors.
Dense as_complex(const Dense& stored, const std::vector<Exact>& values, Precision precision) {
  return Dense::of(stored.rows, stored.cols, [&](Index row, Index col) {
    if (is_complex(precision) || values[col].imag() == 0) return stored(row, col);
    return values[col].imag() > 0 ? Exact(stored(row, col).real(), stored(row, col + 1).real())
                                  : Exact(stored(row, col - 1).real(), -stored(row, col).real());
  });
}

// Expects vectors of length 1, each with a real component that is its largest but for rounding.
void expect_normalised(const Dense& vectors, Precision precision) {
  for (Index col = 0; col < vectors.cols; ++col) {
    long double squares = 0, largest = 0, largest_real = 0;
    for (Index row = 0; row < vectors.rows; ++row) {
      const long double square = std::norm(vectors(row, col));
      squares += square;
      largest = std::max(largest, square);
      if (vectors(row, col).imag() == 0) largest_real = std::max(largest_real, square);
    }
    EXPECT_LE(std::abs(squares - 1), 64 * roundoff_in(precision));
    EXPECT_GE(largest_real, largest * (1 - 64 * roundoff_in(precision)));
  }
}

}  // namespace

// The arrays that most calls need, and the ways to pass and to read them.
struct SchurTrial::Context {
  LapackCall& pass_eigenvalues(LapackCall& call) const {
    call.pass(values.data());
    return is_real ? call.pass(imaginary_parts.data()) : call;
  }
  LapackCall& pass_work(LapackCall& call) const { return call.pass_room(work.data(), length); }
  LapackCall& pass_rwork(LapackCall& call) const {
    return is_real ? call : call.pass_room(further.data());
  }
  Index run(LapackCall& call) const { return call.run(library, just_before); }

  std::vector<Exact> eigenvalues() const {
    std::vector<Exact> all = values.read().values;
    for (Index i = 0; i < n && is_real; ++i) all[i].imag(imaginary_parts.get(i, 0).real());
    return all;
  }
  long double in_roundings(const Dense& residual, long double size) const {
    return size == 0 ? 0 : frobenius(residual) / (size * roundoff_in(precision));
  }
  // The errors of A * Z = Z * T, and of the orthogonality of Z.
  std::vector<long double> similarity_errors(const Dense& a, const Dense& z, const Dense& t) const {
    return {in_roundings(a * z - z * t, frobenius(a)),
            in_roundings(z.op('C') * z - identity(n), std::sqrt(n))};
  }
  // The errors of A * V = V * L for the right vectors, and of the same for the left ones.
  std::vector<long double> vector_errors(const Dense& a, const std::vector<Exact>& all,
                                         const Dense& left, const Dense& right) const {
    const auto times_values = [&](const Dense& vectors, bool conjugates) {
      return Dense::of(n, n, [&](Index row, Index col) {
        return vectors(row, col) * (conjugates ? std::conj(all[col]) : all[col]);
      });
    };
    const long double size = frobenius(a) / std::sqrt(n);
    return {in_roundings(a * right - times_values(right, false), size * frobenius(right)),
            in_roundings(a.op('C') * left - times_values(left, true), size * frobenius(left))};
  }

  // OpenBLAS's Schur form and Schur vectors of a matrix. Its eigenvalues stay in `values`.
  std::pair<Dense, Dense> hosts_schur_form(const Dense& of) const {
    const LapackMatrix t(precision, of), z(precision, of.rows, of.rows);
    std::int32_t selected = 0;
    LapackCall gees("gees", precision);
    gees.pass('V', 'N', work.data(), of.rows, t, &selected);
    pass_rwork(pass_work(pass_eigenvalues(gees).pass(z))).pass(further.data());
    EXPECT_EQ(gees.run(openblas_library()), 0);
    return {t.read(), z.read()};
  }

  void* library;
  const Hook& just_before;
  Spelling spelling;
  Precision precision;
  Index n;
  bool is_real = !is_complex(precision), by_rows = spelling.row_major;
  Index length = n * (n + 70) + 5000;
  LapackMatrix values{precision, n}, imaginary_parts{precision, n};
  std::vector<Scalar> work = std::vector<Scalar>(length), further = work;
};

SchurTrial::SchurTrial(std::string routine, Precision precision, Index order, Random& random)
    : matrix(random_matrix(order, order, precision, random)),
      second(0, 0),
      balancing(random.letter("NPSB")),
      sense(order < 40 ? random.letter("NEVB") : random.letter("NE")),
      routine_(std::move(routine)),
      precision_(precision),
      choices_{random.between(0, 1) == 1, random.between(0, 1) == 1, random.between(0, 1) == 1} {
  // The shift keeps the eigenvalues of the two matrices apart, whatever the equation's sign.
  const Index other = random.between(order / 2 + 1, order);
  const long double shift = 4 * std::round(std::sqrt(order));
  second = rounded_to(precision, random_matrix(other, other, precision, random) -
                                     diagonal_matrix(other, other, [&](Index) { return shift; }));
}

SchurAnswer SchurTrial::eigenproblem(Context& with) const {
  const Index n = with.n;
  const bool is_expert = routine_ == "geevx";
  const LapackMatrix a(precision_, matrix, with.by_rows), left(precision_, n, n, with.by_rows),
      right(precision_, n, n, with.by_rows), reals(reals_of(precision_), n, 4);
  const auto column = [&](Index col) {
    return static_cast<const std::byte*>(reals.data()) +
           col * reals.ld() * element_bytes(reals.precision());
  };
  std::int32_t first = 0, last = 0;
  LapackCall call(routine_, precision_, with.spelling);
  is_expert ? call.pass(balancing, 'V', 'V', sense) : call.pass('V', 'V');
  with.pass_eigenvalues(call.pass(n, a)).pass(left, right);
  if (is_expert) call.pass(&first, &last, column(0), column(1), column(2), column(3));
  with.pass_work(call);
  if (is_expert || !with.is_real) call.pass_room(with.further.data());

  SchurAnswer answer{.facts = {static_cast<long double>(with.run(call))},
                     .eigenvalues = with.eigenvalues()};
  answer.vectors = as_complex(right.read(), answer.eigenvalues, precision_);
  const Dense left_vectors = as_complex(left.read(), answer.eigenvalues, precision_);
  expect_normalised(answer.vectors, precision_);
  expect_normalised(left_vectors, precision_);
  answer.errors = with.vector_errors(matrix, answer.eigenvalues, left_vectors, answer.vectors);
  if (!is_expert) return answer;
  answer.facts.insert(answer.facts.end(), {1.0L * first, 1.0L * last, reals.get(0, 1).real()});
  long double conditions = 0;
  for (Index i = 0; i < n; ++i) {
    answer.facts.push_back(reals.get(i, 0).real());
    if (sense == 'E' || sense == 'B') conditions += reals.get(i, 2).real();
    EXPECT_TRUE((sense != 'V' && sense != 'B') || reals.get(i, 3).real() > 0);
  }
  answer.facts.push_back(conditions);
  return answer;
}

SchurAnswer SchurTrial::schur_form(Context& with) const {
  const Index n = with.n;
  const bool is_expert = routine_ == "geesx";
  const LapackMatrix a(precision_, matrix, with.by_rows), z(precision_, n, n, with.by_rows),
      mean_condition(reals_of(precision_), 1), subspace_condition(reals_of(precision_), 1);
  const auto select = is_double(precision_) ? std::bit_cast<void*>(&has_positive_real_part<double>)
                                            : std::bit_cast<void*>(&has_positive_real_part<float>);
  std::vector<std::int32_t> logicals(n);
  std::int32_t selected = -1;
  LapackCall call(routine_, precision_, with.spelling);
  call.pass('V', is_expert ? 'S' : 'N', select);
  if (is_expert) call.pass('B');
  with.pass_eigenvalues(call.pass(n, a, &selected)).pass(z);
  if (is_expert) call.pass(mean_condition.data(), subspace_condition.data());
  with.pass_rwork(with.pass_work(call));
  if (is_expert && with.is_real) call.pass_room(with.further.data(), with.length);
  call.pass_room(logicals.data());

  SchurAnswer answer{.facts = {static_cast<long double>(with.run(call)), 1.0L * selected},
                     .eigenvalues = with.eigenvalues()};
  expect_schur_form(a.read(), answer.eigenvalues, precision_);
  answer.errors = with.similarity_errors(matrix, z.read(), a.read());
  for (Index i = 0; i < n && is_expert; ++i)
    EXPECT_EQ(answer.eigenvalues[i].real() > 0, i < selected);
  if (is_expert) answer.facts.push_back(mean_condition.reals().front());
  return answer;
}

namespace {

// A block as balancing leaves it, and the matrix made triangular outside that block.
struct Isolated {
  Isolated(const Dense& full, bool has_top, bool has_bottom)
      : first(has_top ? full.rows / 5 : 0),
        end(full.rows - (has_bottom ? full.rows / 7 : 0)),
        matrix(Dense::of(full.rows, full.rows, [&](Index row, Index col) {
          return row > col && (col < first || row >= end) ? 0 : full(row, col);
        })) {}

  Index first, end;
  Dense matrix;
};

}  // namespace

SchurAnswer SchurTrial::hessenberg_form(Context& with) const {
  const Isolated block(matrix, choices_[0], choices_[1]);
  const LapackMatrix a(precision_, block.matrix, with.by_rows), tau(precision_, with.n - 1);
  const auto call = [&](const char* routine, const Hook& just_before) {
    LapackCall stage(routine, precision_, with.spelling);
    with.pass_work(stage.pass(with.n, block.first + 1, block.end, a, tau.data()));
    return static_cast<long double>(stage.run(with.library, just_before));
  };
  SchurAnswer answer{.facts = {call("gehrd", with.just_before)}};
  const Dense h = down_to(1, a.read());
  answer.facts.insert(answer.facts.end(), {frobenius(tau.read()), call("orghr", nullptr)});
  answer.errors = with.similarity_errors(block.matrix, a.read(), h);
  return answer;
}

SchurAnswer SchurTrial::iteration(Context& with) const {
  const Isolated block(down_to(1, matrix), choices_[0], choices_[1]);
  // A basis of the caller's has one column negated, which the result must show.
  Dense basis = identity(with.n);
  if (choices_[2]) basis(block.first, block.first) = -1;
  const LapackMatrix h(precision_, block.matrix, with.by_rows), z(precision_, basis, with.by_rows);
  LapackCall call("hseqr", precision_, with.spelling);
  call.pass('S', choices_[2] ? 'V' : 'I', with.n, block.first + 1, block.end, h);
  with.pass_work(with.pass_eigenvalues(call).pass(z));
  SchurAnswer answer{.facts = {static_cast<long double>(with.run(call))},
                     .eigenvalues = with.eigenvalues()};
  expect_schur_form(h.read(), answer.eigenvalues, precision_);
  answer.errors = with.similarity_errors(block.matrix, basis * z.read(), h.read());
  return answer;
}

SchurAnswer SchurTrial::triangular_vectors(Context& with) const {
  const auto [form, basis] = with.hosts_schur_form(matrix);
  const LapackMatrix t(precision_, form, with.by_rows), left(precision_, basis, with.by_rows),
      right(precision_, basis, with.by_rows);
  std::int32_t written = 0;
  LapackCall call(routine_, precision_, with.spelling);
  call.pass('B', choices_[0] ? 'B' : 'A', with.further.data(), with.n, t, left, right, with.n,
            &written);
  routine_ == "trevc3" ? with.pass_work(call) : call.pass_room(with.work.data());
  with.pass_rwork(call);
  if (routine_ == "trevc3" && !with.is_real) call.pass_room(with.length);
  SchurAnswer answer{.facts = {static_cast<long double>(with.run(call)), 1.0L * written},
                     .eigenvalues = with.eigenvalues()};
  answer.vectors = as_complex(right.read(), answer.eigenvalues, precision_);
  const Dense left_vectors = as_complex(left.read(), answer.eigenvalues, precision_);
  answer.errors = with.vector_errors(choices_[0] ? matrix : form, answer.eigenvalues, left_vectors,
                                     answer.vectors);
  // These sums depend on the scale and the phase of every vector.
  for (const Dense& vectors : {left_vectors, answer.vectors})
    answer.facts.push_back(frobenius(vectors - identity(with.n)));
  return answer;
}

SchurAnswer SchurTrial::sylvester(Context& with) const {
  const Dense a = with.hosts_schur_form(matrix).first, b = with.hosts_schur_form(second).first;
  const Dense c = matrix.corner(a.rows, b.rows);
  const char op_a = choices_[0] ? 'C' : 'N', op_b = choices_[1] ? 'C' : 'N';
  const int sign = choices_[2] ? 1 : -1;
  const LapackMatrix left(precision_, a, with.by_rows), right(precision_, b, with.by_rows),
      x(precision_, c, with.by_rows), scale(reals_of(precision_), 1);
  LapackCall call(routine_, precision_, with.spelling);
  call.pass(op_a, op_b, sign, a.rows, b.rows, left, right, x, scale.data());
  if (routine_ == "trsyl3" && with.is_real) call.pass_room(with.further.data(), with.n + 2);
  if (routine_ == "trsyl3") call.pass_room(with.work.data(), with.n + 2);
  const SchurAnswer answer{
      .facts = {static_cast<long double>(with.run(call)), scale.reals().front()}};
  const auto times = [&](const Dense& dense, long double factor) {
    return scaled_columns(dense, std::vector(dense.cols, factor));
  };
  const Dense residual =
      a.op(op_a) * x.read() - times(x.read() * b.op(op_b), -sign) - times(c, answer.facts[1]);
  return {.errors = {with.in_roundings(
              residual, (longest_column(a) + longest_column(b)) * frobenius(x.read()))},
          .facts = answer.facts};
}

SchurAnswer SchurTrial::call(void* library, const Hook& just_before) const {
  Context with{.library = library,
               .just_before = just_before,
               .spelling = library == openblas_library() ? Spelling{} : spelling,
               .precision = precision_,
               .n = matrix.rows};
  if (routine_.starts_with("geev")) return eigenproblem(with);
  if (routine_.starts_with("gees")) return schur_form(with);
  if (routine_.starts_with("trevc")) return triangular_vectors(with);
  if (routine_.starts_with("trsyl")) return sylvester(with);
  return routine_ == "gehrd" ? hessenberg_form(with) : iteration(with);
}

SchurAnswer SchurTrial::check(const Hook& just_before) const {
  SCOPED_TRACE(lapack_name(routine_, precision_) + " of order " + std::to_string(matrix.rows));
  const SchurAnswer hosts = call(openblas_library());
  SchurAnswer ours = call(offblas_library(), just_before);
  // The host may be exact by luck, so a few roundings are always allowed.
  for (std::size_t i = 0; i < hosts.errors.size(); ++i)
    EXPECT_LE(ours.errors[i], 4 * std::max(hosts.errors[i], 2.0L)) << "error " << i;
  for (std::size_t i = 0; i < hosts.facts.size(); ++i) {
    EXPECT_LE(std::abs(ours.facts[i] - hosts.facts[i]),
              8 * std::sqrt(roundoff_in(precision_)) * std::abs(hosts.facts[i]))
        << "fact " << i << " is " << ours.facts[i];
  }
  return ours;
}

std::map<std::string, Dense> hard_nonsymmetric_matrices(Index order, Precision precision,
                                                        Random& random) {
  const Dense noise = random_matrix(order, order, precision, random);
  const long double range = is_double(precision) ? 40 : 12,
                    extreme = is_double(precision) ? 400 : 25;
  const auto grade = [&](Index i) { return std::exp2(-std::round(range * i / order)); };
  const auto one_if = [](bool holds) { return Exact(holds ? 1 : 0); };
  const std::map<std::string, std::function<Exact(Index, Index)>> elements{
      {"Grcar",
       [&](Index i, Index j) { return one_if(j >= i && j <= i + 3) - one_if(i == j + 1); }},
      {"companion", [&](Index i, Index j) { return i == 0 ? noise(i, j) : one_if(i == j + 1); }},
      {"cyclic", [&](Index i, Index j) { return one_if(i == (j + 1) % order); }},
      {"positive", [&](Index i, Index j) { return std::abs(noise(i, j)) / order; }},
      {"graded", [&](Index i, Index j) { return grade(i) * grade(j) * noise(i, j); }},
      {"unbalanced", [&](Index i, Index j) { return grade(i) / grade(j) * noise(i, j); }},
      {"huge", [&](Index i, Index j) { return std::exp2(extreme) * noise(i, j); }},
      {"tiny", [&](Index i, Index j) { return std::exp2(-extreme) * noise(i, j); }},
      {"reducible", [&](Index i, Index j) {
         return i > j && (j < 3 || i / 45 != j / 45 || i > order - 4) ? 0 : noise(i, j);
       }}};
  std::map<std::string, Dense> all;
  for (const auto& [name, element] : elements)
    all.emplace(name, rounded_to(precision, Dense::of(order, order, element)));
  const Dense jordan =
      Dense::of(order, order, [&](Index i, Index j) { return one_if(j == i || j == i + 1); });
  all.emplace("Jordan", rounded_to(precision, reflected_at_random(jordan, precision, random)));
  return all;
}

}  // namespace offblas::test
