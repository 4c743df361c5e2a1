#include "tests/support/trial.hpp"

#include <gtest/gtest.h>
#include <sys/mman.h>

namespace offblas::test {

std::vector<std::string> level3_routines(Precision precision) {
  std::vector<std::string> names{"gemmt", "gemmtr", "symm", "syrk", "syr2k", "trmm", "trsm"};
  if (is_complex(precision)) names.insert(names.end(), {"gemm3m", "hemm", "herk", "her2k"});
  return names;
}

std::vector<std::string> vector_routines(Precision precision) {
  if (!is_complex(precision)) return {"gemv", "ger", "symv", "syr", "syr2", "trmv", "trsv"};
  return {"gemv", "geru", "gerc", "hemv", "her", "her2", "trmv", "trsv"};
}

std::vector<std::string> supplied_routines(Precision precision) {
  if (!is_complex(precision)) return {"axpy", "dot"};
  return {"axpy", "dotu", "dotc"};
}

bool Trial::Operand::stores(Index row, Index col) const {
  if (kind == 'G') return true;
  return row == col ? kind != 'U' : (row > col) == (uplo == 'L');
}

Dense Trial::Operand::dense() const {
  Dense full(*matrix);
  if (increment < 0) std::reverse(full.values.begin(), full.values.end());
  if (increment != 0) return full.op('T');
  for (Index i = 0; kind != 'G' && i < full.rows; ++i) {
    for (Index j = 0; j < full.cols; ++j) {
      if (i == j && kind == 'H') full(i, i).imag(0);
      if (stores(i, j)) continue;
      full(i, j) = kind == 'S'   ? full(j, i)
                   : kind == 'H' ? conj(full(j, i))
                                 : Exact(i == j ? 1 : 0);
    }
  }
  return full;
}

Trial::Trial(std::string routine, Precision precision, std::array<Index, 3> sizes, Random& random,
             std::optional<double> beta)
    : routine_(std::move(routine)),
      precision_(precision),
      random_(random),
      beta_(beta),
      interface_(random.pick(all_interfaces())),
      mirrored_(routine_.starts_with("he") ? 'H' : 'S') {
  const auto [m, n, k] = sizes;
  if (routine_.starts_with("gemm")) {
    set_up_gemm(m, n, k);
  } else if (routine_.starts_with("tr")) {
    set_up_triangular(m, n);
  } else if (routine_.ends_with("mm")) {
    set_up_symm(m, n);
  } else if (routine_.ends_with('k')) {
    set_up_rank_k(m, k);
  } else if (routine_.ends_with("mv")) {
    set_up_matrix_vector(m, n);
  } else if (routine_ == "axpy" || routine_.starts_with("dot")) {
    set_up_level1(m);
  } else {
    set_up_rank_1(m, n);
  }
}

Trial::Operand Trial::matrix(Index rows, Index cols, char op) {
  if (op != 'N') std::swap(rows, cols);
  const Index gap = random_.pick(
      std::array<Index, 4>{0, 0, 3, std::max(rows, cols) < 2000 ? Matrix::kPageGap : 1});
  return {&matrices_.emplace_back(precision_, rows, cols, interface_.row_major, gap, random_)};
}

Trial::Operand Trial::square(Index order, char kind, char uplo) {
  const Operand operand{matrix(order, order).matrix, kind, uplo};
  // Tame enough that a solution does not overflow.
  const bool is_solve = routine_.starts_with("trs");
  const long double scale = is_solve ? 1 / std::sqrt(static_cast<long double>(order)) : 1;
  operand.matrix->fill([&](Index row, Index col) {
    const Exact value = operand.matrix->get(row, col);
    if (!operand.stores(row, col)) return Exact(NAN, NAN);
    if (row != col) return scale * value;
    return kind == 'H' ? Exact(value.real(), 77)
           : is_solve  ? value + std::copysign(1.0L, value.real())
                       : value;
  });
  return operand;
}

Trial::Operand Trial::vector(Index length) {
  const Index increment = random_.pick(std::array<Index, 5>{1, 1, 3, -1, -2});
  return {&matrices_.emplace_back(precision_, 1, length, false, std::abs(increment) - 1, random_),
          'G', 'U', increment};
}

void Trial::pass(std::initializer_list<std::variant<Argument, Operand>> arguments) {
  for (const auto& argument : arguments) {
    if (const auto* operand = std::get_if<Operand>(&argument)) {
      operands_.push_back(*operand);
      arguments_.insert(arguments_.end(), {operand->matrix->data(), operand->stride()});
    } else {
      arguments_.push_back(std::get<Argument>(argument));
    }
  }
}

// Draws a flag and passes it.
char Trial::flag(std::string_view letters, FlagArgument (*make)(char)) {
  flags_ += random_.letter(letters);
  pass({make(flags_.back())});
  return flags_.back();
}

Scalar Trial::scalar(bool is_real, bool is_beta) {
  if (is_beta && beta_) return *beta_;
  if (is_beta && random_.between(0, 2) == 0) return 0;
  const Scalar value = random_.factor(precision_);
  return is_real ? value.real() : value;
}

void Trial::expect(const Operand& output, Scalar alpha, const Dense& a, const Dense& b,
                   Scalar beta) {
  output_ = output;
  reference_.emplace(precision_, a.rows, b.cols).add(alpha, a, b).add(beta, output.dense());
  const bool is_in_place = routine_.starts_with("tr");
  if (beta == 0.0 && !is_in_place)
    output.matrix->fill([](Index, Index) { return Exact(NAN, NAN); });
  verify_ = [this] {
    const Dense actual = output_.kind == 'G' ? output_.dense() : Dense(*output_.matrix);
    return reference_->mismatch(actual,
                                [this](Index row, Index col) { return output_.stores(row, col); });
  };
}

void Trial::set_up_gemm(Index m, Index n, Index k) {
  const bool is_triangular = routine_.starts_with("gemmt");
  const char uplo = is_triangular ? flag("UL", uplo_flag) : 'U';
  const char op_a = flag("NTC", op_flag);
  const char op_b = flag("NTC", op_flag);
  if (is_triangular) n = m;
  if (!is_triangular) pass({m});
  const Operand a = matrix(m, k, op_a);
  const Operand b = matrix(k, n, op_b);
  const Operand c = is_triangular ? square(m, 'N', uplo) : matrix(m, n);
  const Scalar alpha = scalar(false, false);
  const Scalar beta = scalar(false, true);
  if (routine_ == "gemm_batch_strided") {
    pass({n, k, alpha, a, Index{0}, b, Index{0}, beta, c, Index{0}, Index{1}});
  } else {
    pass({n, k, alpha, a, b, beta, c});
  }
  expect(c, alpha, a.dense().op(op_a), b.dense().op(op_b), beta);
}

void Trial::set_up_symm(Index m, Index n) {
  const bool is_left = flag("LR", side_flag) == 'L';
  const Operand a = square(is_left ? m : n, mirrored_, flag("UL", uplo_flag));
  const Operand b = matrix(m, n);
  const Operand c = matrix(m, n);
  const Scalar alpha = scalar(false, false);
  const Scalar beta = scalar(false, true);
  pass({m, n, alpha, a, b, beta, c});
  expect(c, alpha, (is_left ? a : b).dense(), (is_left ? b : a).dense(), beta);
}

void Trial::set_up_rank_k(Index n, Index k) {
  const bool is_hermitian = mirrored_ == 'H';
  const bool has_two = routine_.ends_with("2k");
  const char mirror = is_hermitian ? 'C' : 'T';
  const Operand c = square(n, mirrored_, flag("UL", uplo_flag));
  const char op = flag(is_hermitian ? "NC" : is_complex(precision_) ? "NT" : "NTC", op_flag);
  const Operand a = matrix(n, k, op);
  const Operand b = has_two ? matrix(n, k, op) : a;
  const Scalar alpha = scalar(is_hermitian && !has_two, false);
  const Scalar beta = scalar(is_hermitian, true);
  pass({n, k, is_hermitian && !has_two ? Argument(RealScalar{alpha.real()}) : alpha, a});
  if (has_two) pass({b});
  pass({is_hermitian ? Argument(RealScalar{beta.real()}) : beta, c});
  expect(c, alpha, a.dense().op(op), b.dense().op(op).op(mirror), beta);
  if (has_two)
    reference_->add(is_hermitian ? conj(alpha) : alpha, b.dense().op(op),
                    a.dense().op(op).op(mirror));
}

void Trial::set_up_triangular(Index m, Index n) {
  const bool is_vector = routine_.ends_with('v');
  const bool is_left = is_vector || flag("LR", side_flag) == 'L';
  const char uplo = flag("UL", uplo_flag);
  const char op = flag("NTC", op_flag);
  const Operand a = square(is_left ? m : n, flag("NU", diag_flag), uplo);
  const Operand b = is_vector ? vector(m) : matrix(m, n);
  const Scalar alpha = is_vector ? 1 : scalar(false, false);
  is_vector ? pass({m, a, b}) : pass({m, n, alpha, a, b});
  const Dense triangle = a.dense().op(op);
  Dense before = b.dense();
  if (routine_.starts_with("trm"))
    return expect(b, alpha, is_left ? triangle : before, is_left ? before : triangle, 0);

  // A solution is right when its residual is as small as rounding leaves it, element by element.
  output_ = b;
  for (Exact& each : before.values) each *= Exact(alpha);
  verify_ = [=, this] {
    const Dense solution = output_.dense();
    for (const Exact& each : solution.values) {
      if (!std::isfinite(std::abs(each))) return std::string("the solution is not finite");
    }
    return Reference(precision_, before.rows, before.cols)
        .add(1, is_left ? triangle : solution, is_left ? solution : triangle)
        .mismatch(before);
  };
}

void Trial::set_up_matrix_vector(Index m, Index n) {
  const bool is_general = routine_ == "gemv";
  const char op = is_general ? flag("NTC", op_flag) : 'N';
  const Operand a = is_general ? matrix(m, n) : square(m, mirrored_, flag("UL", uplo_flag));
  const Dense factor = a.dense().op(op);
  const Operand x = vector(factor.cols);
  const Operand y = vector(factor.rows);
  const Scalar alpha = scalar(false, false);
  const Scalar beta = scalar(false, true);
  is_general ? pass({m, n}) : pass({m});
  pass({alpha, a, x, beta, y});
  expect(y, alpha, factor, x.dense(), beta);
}

void Trial::set_up_rank_1(Index m, Index n) {
  const bool is_general = routine_.starts_with("ger");
  const bool has_two = routine_.ends_with('2');
  const char mirror = routine_ == "geru" ? 'T' : 'C';
  const Operand a = is_general ? matrix(m, n) : square(m, mirrored_, flag("UL", uplo_flag));
  const Operand x = vector(m);
  const Operand y = is_general ? vector(n) : has_two ? vector(m) : x;
  const Scalar alpha = scalar(!is_general && !has_two, false);
  if (is_general) {
    pass({m, n, alpha, x, y, a});
  } else {
    has_two ? pass({m, alpha, x, y, a}) : pass({m, RealScalar{alpha.real()}, x, a});
  }
  expect(a, alpha, x.dense(), y.dense().op(mirror), 1);
  if (has_two) reference_->add(conj(alpha), y.dense(), x.dense().op(mirror));
}

void Trial::set_up_level1(Index n) {
  arguments_.clear();
  const Operand x = vector(n);
  const Operand y = vector(n);
  if (routine_ == "axpy") {
    const Scalar alpha = scalar(false, false);
    pass({n, alpha, x, y});
    Dense one(1, 1);
    one(0, 0) = 1;
    return expect(y, alpha, x.dense(), one, 1);
  }
  pass({n, x, y});
  expect(matrix(1, 1), 1, x.dense().op(routine_ == "dotc" ? 'C' : 'T'), y.dense(), 0);
  if (interface_.is_cblas && is_complex(precision_)) {
    routine_ += "_sub";
    pass({output_.matrix->data()});
  }
}

void Trial::rehearse(int times) {
  const Dense before(*output_.matrix);
  for (int i = 0; i < times; ++i) {
    call_blas(interface_, precision_, routine_, arguments_);
    output_.matrix->fill(std::cref(before));
  }
}

void Trial::check(const std::function<void()>& just_before,
                  const std::function<void()>& just_after) {
  for (const Operand& operand : operands_) {
    operand.matrix->expose_only(
        [&](Index row, Index col) { return operand.stores(row, col); },
        operand.matrix == output_.matrix ? PROT_READ | PROT_WRITE : PROT_READ);
  }
  if (just_before) just_before();
  const Scalar returned = call_blas(interface_, precision_, routine_, arguments_);
  if (just_after) just_after();
  for (Matrix& each : matrices_) each.protect(PROT_READ | PROT_WRITE);
  Matrix& written = *output_.matrix;
  if (routine_.starts_with("dot") && !routine_.ends_with("_sub"))
    written.set(0, 0, Exact(returned));

  SCOPED_TRACE(testing::Message() << interface_.symbol(letter_of(precision_) + routine_)
                                  << (interface_.row_major ? " row-major " : " ") << flags_
                                  << " into " << written.rows() << "x" << written.cols());
  EXPECT_EQ(verify_(), "");
  EXPECT_TRUE(written.gaps_are_intact());
  for (Index i = 0; output_.kind != 'G' && i < written.rows() * written.cols(); ++i) {
    const Index row = i % written.rows();
    const Index col = i / written.rows();
    ASSERT_TRUE(output_.stores(row, col) || std::isnan(written.get(row, col).real()));
    ASSERT_TRUE(output_.kind != 'H' || row != col || written.get(row, col).imag() == 0);
  }
}

}  // namespace offblas::test
