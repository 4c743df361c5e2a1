#include "offload/client/factor_check.hpp"

#include <atomic>
#include <vector>

#include "kernels/panel_notes.hpp"
#include "offload/client/bounded_sum.hpp"
#include "problem/magnitudes.hpp"

namespace offblas {
namespace {

// As loads of a general matrix, but without asking for its shape each time.
template <class Element>
Element get(const MatrixView& view, Index row, Index col) {
  return reinterpret_cast<const Element*>(view.data)[row * view.row_stride + col * view.col_stride];
}

template <class Element>
class Judge {
 public:
  Judge(Operation operation, const MatrixView& original, const FactorSample& sample)
      : operation_(operation),
        original_(original),
        sample_(sample),
        length_(sample.diagonal.rows) {}

  Verdict verdict() const {
    const bool is_cholesky = operation_ == Operation::cholesky;
    const Index definite = is_cholesky ? definite_columns(sample_.diagonal) : length_;
    Magnitudes seen =
        magnitudes_of(sample_.diagonal.block({{0, std::min(definite + 1, length_)}, {0, 1}}));
    seen.merge(magnitudes_of(sample_.cols));
    seen.merge(magnitudes_of(sample_.last_row));
    for (Index i = 0; i < sample_.rows.rows; ++i) {
      const Index stored = is_cholesky ? sample_.row_lines[i] : sample_.rows.cols;
      seen.merge(magnitudes_of(sample_.rows.block({{i, i + 1}, {0, stored}})));
    }
    if (!seen.is_finite()) {
      // Growth can overflow an LU of any matrix, unseen by the sample.
      if (operation_ == Operation::lu) return Verdict::unusual;
      seen.merge(magnitudes_of(original_));
      return seen.largest < std::pow(Limits<Element>::max(), 0.25) ? Verdict::wrong
                                                                   : Verdict::unusual;
    }
    const bool agrees = is_cholesky                   ? is_cholesky_right(definite)
                        : operation_ == Operation::lu ? is_lu_right()
                                                      : is_qr_right();
    return !agrees ? Verdict::wrong : definite < length_ ? Verdict::unusual : Verdict::right;
  }

 private:
  static bool vanishes(const Sum<Element>& residual) {
    return is_within(residual.value, residual.tolerance(1));
  }

  Index row_before_swaps(Index row) const {
    for (Index i = length_ - 1; i >= 0; --i) {
      const Index other = pivot_in(sample_.notes, i);
      row = row == i ? other : row == other ? i : row;
    }
    return row;
  }

  bool is_lu_right() const {
    // Pivoting bounds the multipliers, and so the tolerance, unless a pivot is subnormal.
    const double most = 1.001 * static_cast<double>(parts(original_.precision));
    for (Index i = 0; i < sample_.row_lines.count; ++i) {
      const Index row = sample_.row_lines[i], source = row_before_swaps(row);
      for (Index k = 0; k < std::min(row, length_); ++k) {
        if (size_of(get<Element>(sample_.rows, i, k)) > most &&
            size_of(get<Element>(sample_.diagonal, k, 0)) > 4 * Limits<Element>::min())
          return false;
      }
      for (Index j = 0; j < sample_.col_lines.count; ++j) {
        const Index col = sample_.col_lines[j];
        Sum<Element> residual;
        residual.add(-1, get<Element>(original_, source, col));
        if (row <= col) residual.add(1, get<Element>(sample_.cols, row, j));
        for (Index k = 0; k < std::min(row, col + 1); ++k)
          residual.add(get<Element>(sample_.rows, i, k), get<Element>(sample_.cols, k, j));
        if (!vanishes(residual)) return false;
      }
    }
    return true;
  }

  // A pivot that was not positive is on the diagonal itself, in place of its root.
  bool is_cholesky_right(Index definite) const {
    for (Index i = 0; i < sample_.row_lines.count; ++i) {
      for (Index j = 0; j <= i; ++j) {
        const Index col = sample_.row_lines[j];
        const Element wanted = get<Element>(original_, sample_.row_lines[i], col);
        Sum<Element> residual;
        residual.add(-1, i == j ? Element(std::real(wanted)) : wanted);
        for (Index k = 0; k <= col; ++k) {
          residual.add(get<Element>(sample_.rows, i, k),
                       k == definite ? 1 : conjugate_if(true, get<Element>(sample_.rows, j, k)));
        }
        if (!vanishes(residual)) return false;
      }
    }
    return true;
  }

  // The inner product of two columns of R, less that of the original's.
  Sum<Element> change_between(Index i, Index j) const {
    const Index first = sample_.col_lines[i], second = sample_.col_lines[j];
    Sum<Element> change;
    for (Index k = 0; k < original_.rows; ++k)
      change.add(-conjugate_if(true, get<Element>(original_, k, first)),
                 get<Element>(original_, k, second));
    for (Index k = 0; k < std::min(first + 1, length_); ++k)
      change.add(conjugate_if(true, get<Element>(sample_.cols, k, i)),
                 get<Element>(sample_.cols, k, j));
    return change;
  }

  bool is_unitary(Index j) const {
    const Index col = sample_.col_lines[j];
    if (col >= length_) return true;
    const Scalar tau(get<Element>(tau_in(sample_.notes), col, 0));
    Sum<Element> square;
    square.add(1, 1);
    for (Index k = col + 1; k < original_.rows; ++k)
      square.add(conjugate_if(true, get<Element>(sample_.cols, k, j)),
                 get<Element>(sample_.cols, k, j));
    return is_within(std::norm(tau) * square.value - 2 * tau.real(), square.tolerance(4));
  }

  bool is_qr_right() const {
    std::vector<double> tolerances;
    for (Index j = 0; j < sample_.col_lines.count; ++j) {
      const Sum<Element> own = change_between(j, j);
      if (!vanishes(own) || !is_unitary(j)) return false;
      tolerances.push_back(own.tolerance(1));
      for (Index i = 0; i < j && tolerances[j] >= 0; ++i) {
        if (tolerances[i] >= 0 && !is_within(change_between(i, j).value,
                                             std::sqrt(tolerances[i]) * std::sqrt(tolerances[j])))
          return false;
      }
    }
    return true;
  }

  Operation operation_;
  const MatrixView& original_;
  const FactorSample& sample_;
  Index length_;
};

}  // namespace

Lines choose_lines(Index size, Index count) {
  static std::atomic<Index> serial = 0;
  if (size <= count) return {0, 1, size};
  const Index widest = (size - 1) / std::max<Index>(1, count - 1);
  const Index step = widest - serial++ % (1 + widest / count);
  return {size - 1 - (count - 1) * step, step, count};
}

Index definite_columns(const MatrixView& diagonal) {
  return with_element_type(diagonal.precision, [&]<class Element>(Element) {
    Index col = 0;
    while (col < diagonal.rows && std::real(get<Element>(diagonal, col, 0)) > 0) ++col;
    return col;
  });
}

bool has_valid_pivots(const MatrixView& notes, Index rows) {
  for (Index col = 0; col < notes.cols; ++col) {
    if (pivot_in(notes, col) < col || pivot_in(notes, col) >= rows) return false;
  }
  return true;
}

Verdict judge_factors(Operation operation, const MatrixView& original, const FactorSample& sample) {
  return with_element_type(original.precision, [&]<class Element>(Element) {
    return Judge<Element>(operation, original, sample).verdict();
  });
}

}  // namespace offblas
