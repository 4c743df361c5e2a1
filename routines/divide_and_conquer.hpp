#pragma once

#include <atomic>
#include <functional>
#include <vector>

#include "problem/matrix_view.hpp"
#include "routines/secular_equation.hpp"

namespace offblas {

// A real symmetric tridiagonal matrix.
struct Tridiagonal {
  std::vector<double> diagonal, beside;
};

// The scalar work of Cuppen's divide and conquer, in double precision. The matrix is torn into
// halves down to leaves. Two halves' eigenvectors, side by side on a diagonal, times a factor are
// those of the whole. The factors need only the first and the last row of the eigenvectors, so this
// never holds more, and says what the factors are.
class DivideAndConquer {
 public:
  // Runs a body for each turn, on any number of threads.
  using ForEach = std::function<void(Index turns, const std::function<void(Index)>& body)>;

  // The blocks on the diagonal at each level: first the leaves, and last the whole. Block i is made
  // of blocks 2i and 2i + 1 of the level before.
  static std::vector<std::vector<Range>> blocks_by_level(Index order);

  // Its norm must not be far above 1.
  explicit DivideAndConquer(const Tridiagonal& matrix);

  // Each level in its turn.
  void solve(std::size_t level, const ForEach& for_each);

  // One column of a block's factor, or of a leaf's eigenvectors, in the precision of `to`. It may
  // be called while later levels are solved.
  void write_column(std::size_t level, std::size_t block, Index col, const MatrixView& to) const;

  // After the last level.
  bool has_converged() const { return !has_failed_; }
  const std::vector<double>& eigenvalues() const { return pairs_.values; }

 private:
  // Of two eigenvectors with nearly one value, it leaves the first out of the secular equation.
  struct Rotation {
    Index first, second;
    double cosine, sine;
  };
  struct Merge {
    Index kept = 0, rotations = 0;
    double rho = 0;
  };
  // A block has its own range of every array. A slot is one of its kept poles, or after those one
  // of its deflated ones.
  struct Level {
    std::vector<Merge> merges;
    std::vector<Index> row_of_slot, slot_of_column;
    std::vector<double> poles, z, exact_z, inverse_norms;
    std::vector<SecularRoot> roots;
    std::vector<Rotation> rotations;
  };
  // The eigenvalues, each with the ends of its vector.
  struct Pairs {
    std::vector<double> values, firsts, lasts;
  };

  SecularEquation equation_of(std::size_t level, std::size_t block) const;
  void solve_leaf(Range leaf);
  void deflate(std::size_t level, std::size_t block);
  void finish_vector(std::size_t level, std::size_t block, Index slot);
  void sort_pairs(std::size_t level, std::size_t block);

  std::vector<std::vector<Range>> blocks_;
  std::vector<double> beside_, leaf_vectors_, z_;
  std::vector<Level> levels_;
  Pairs pairs_, by_slot_;
  std::atomic<bool> has_failed_ = false;
};

}  // namespace offblas
