#include "bench/operands.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include "bench/parallel.hpp"
#include "bench/peer_library.hpp"
#include "problem/elements.hpp"

namespace offblas::bench {
namespace {

// From -0.5 to 0.5, and a function of its argument alone, so that threads can share the work.
double uniform(std::uint64_t counter) {
  std::uint64_t bits = counter * 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 31)) * 0xbf58476d1ce4e5b9;
  return static_cast<double>(static_cast<std::int64_t>(bits ^ (bits >> 29))) * 0x1p-64;
}

void randomize(const MatrixView& matrix, std::uint64_t seed) {
  const auto fill = [&]<class Real>(Real* values) {
    in_parallel(matrix.size() * parts(matrix.precision), 1 << 18, [&](Range part) {
      for (Index i = part.begin; i < part.end; ++i) {
        values[i] = static_cast<Real>(uniform((seed << 40) + i));
      }
    });
  };
  if (is_double(matrix.precision)) {
    fill(reinterpret_cast<double*>(matrix.data));
  } else {
    fill(reinterpret_cast<float*>(matrix.data));
  }
}

Vector times(const MatrixView& matrix, const Vector& vector) {
  Vector product(matrix.rows);
  with_element_type(matrix.precision, [&]<class Element>(Element) {
    using Wide = std::conditional_t<std::is_floating_point_v<Element>, double, Scalar>;
    const MatrixView view = matrix;
    const auto term = [&](Index row, Index col) {
      return scaled(narrow_to<Wide>(vector[col]), Wide(load<Element>(view, row, col)));
    };
    in_parallel(view.rows, 1 + (1 << 18) / view.cols, [&](Range rows) {
      // Tiles suit either layout.
      const Index tile_cols = view.lies_by_columns() ? 8 : view.cols;
      for_each_part({0, view.cols}, tile_cols, [&](Range cols) {
        for (Index row = rows.begin; row < rows.end; ++row) {
          Wide sum = 0;
          for (Index col = cols.begin; col < cols.end; ++col) sum += term(row, col);
          product[row] += sum;
        }
      });
    });
  });
  return product;
}

int leading_dimension(const MatrixView& matrix) {
  return static_cast<int>(std::max(matrix.row_stride, matrix.col_stride));
}

}  // namespace

Operands::Operands(const Case& shape)
    : case_(shape),
      problem_{1, shape.beta, allocate(shape.m, shape.k, shape.op_a),
               allocate(shape.k, shape.n, shape.op_b), allocate(shape.m, shape.n, 'N')},
      probe_(shape.n) {}

MatrixView Operands::allocate(Index rows, Index cols, char op) {
  void* data = std::malloc(rows * cols * element_bytes(case_.precision));
  if (data == nullptr) throw std::runtime_error("not enough memory for the operands");
  storage_.emplace_back(data, &std::free);
  const MatrixView view = case_.row_major == (op == 'N')
                              ? col_major(case_.precision, data, cols, rows, cols).transposed()
                              : col_major(case_.precision, data, rows, cols, rows);
  return op == 'C' ? view.conjugate() : view;
}

void Operands::refresh() {
  for (const MatrixView& matrix : {problem_.a, problem_.b, problem_.c}) randomize(matrix, ++seed_);
  std::uint64_t counter = ++seed_ << 40;
  for (Scalar& sign : probe_) sign = uniform(++counter) < 0 ? -1 : 1;
  expected_ = problem_.beta != 0.0 ? times(problem_.c, probe_) : Vector(problem_.m());
}

void Operands::call(void* library) const {
  with_element_type(case_.precision, [&]<class Element>(Element) {
    const auto alpha = narrow_to<Element>(problem_.alpha);
    const auto beta = narrow_to<Element>(problem_.beta);
    const auto passed = [](const Element& scalar) {
      if constexpr (std::is_floating_point_v<Element>) {
        return scalar;
      } else {
        return &scalar;
      }
    };
    const std::string cblas = "cblas_" + case_.routine;
    const bool use_cblas = case_.row_major && dlsym(library, cblas.c_str()) != nullptr;
    const bool swapped = case_.row_major && !use_cblas;
    const auto [ignored, unused, a, b, c] = swapped ? problem_.transposed() : problem_;
    const char op_a = swapped ? case_.op_b : case_.op_a;
    const char op_b = swapped ? case_.op_a : case_.op_b;
    const auto [m, n, k] = std::array{int(c.rows), int(c.cols), int(a.cols)};
    const auto [lda, ldb, ldc] =
        std::array{leading_dimension(a), leading_dimension(b), leading_dimension(c)};
    if (use_cblas) {
      const auto code = [](char op) { return 111 + int(std::string_view("NTC").find(op)); };
      invoke<void>(library, cblas, 101, code(op_a), code(op_b), m, n, k, passed(alpha), a.data, lda,
                   b.data, ldb, passed(beta), c.data, ldc);
    } else {
      invoke<void>(library, case_.routine + "_", &op_a, &op_b, &m, &n, &k, &alpha, a.data, &lda,
                   b.data, &ldb, &beta, c.data, &ldc);
    }
  });
}

void Operands::check() const {
  const Vector product = times(problem_.a, times(problem_.b, probe_));
  const Vector actual = times(problem_.c, probe_);
  const auto n = static_cast<double>(problem_.n());
  const auto k = static_cast<double>(problem_.k());
  // Rounding errors add up like a random walk. A reduced precision lies far beyond this.
  const double epsilon = is_double(case_.precision) ? 0x1p-52 : 0x1p-23;
  const double typical = std::sqrt(n * k) / 12 + std::abs(problem_.beta) * std::sqrt(n);
  const double tolerance = 16 * epsilon * (std::sqrt(n) + std::sqrt(k) + 4) * typical;
  for (std::size_t row = 0; row < actual.size(); ++row) {
    const double error =
        std::abs(actual[row] - problem_.alpha * product[row] - problem_.beta * expected_[row]);
    if (!(error <= tolerance)) {
      throw std::runtime_error(fmt::format("WRONG RESULT in row {}: off by {:.1e}, allowed {:.1e}",
                                           row, error, tolerance));
    }
  }
}

}  // namespace offblas::bench
