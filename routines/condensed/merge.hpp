#pragma once

#include "routines/condensed/condensed.hpp"
#include "routines/condensed/secular_equation.hpp"

namespace offblas {

// Selects the left or the right singular vectors. Eigenvectors are treated as right vectors.
enum class Vectors : bool { left, right };

// A diagonal block of a tridiagonal or bidiagonal matrix, which divide and conquer solves by
// itself.
//
// The two halves of a tridiagonal block are coupled by a term of rank one. The two halves of a
// bidiagonal block are coupled by the last row of the first half. That half is solved without the
// row, so it has one more column than rows, and therefore a null vector.
struct Subproblem {
  Range range;
  // Whether the block is bidiagonal and lacks its last row, and so has a null vector.
  bool has_null = false;

  // How many more times LAPACK's divide and conquer would halve this block. At zero the block is
  // one of LAPACK's leaves, and the count is negative for the smaller parts of such a leaf.
  int host_halvings_left = 0;

  // The subproblem for a whole independent block, which zeros on the off-diagonal separate from the
  // rest of the matrix.
  static Subproblem of_block(const Condensed& matrix, Range block);

  // Halves the block at the same row as LAPACK does, because the signs of the vectors depend on
  // that row. The second half may be empty.
  std::array<Subproblem, 2> halves(const Condensed& matrix) const;
};

// The eigenvalues or singular values of all the subproblems solved so far, each stored within its
// subproblem's index range. Within a subproblem eigenvalues ascend and singular values descend.
struct Spectrum {
  // Stands in `values` for the null vector of a bidiagonal subproblem, and sorts after its singular
  // values.
  static constexpr double kNull = -1;

  // Starts with the matrix divided into subproblems of order 1.
  explicit Spectrum(const Condensed& matrix);

  // Each value, and the first and the last component of its eigenvector or right singular vector. A
  // merge needs no other components.
  std::vector<double> values, first_components, last_components;

  // For each vector that LAPACK would have deflated in every merge so far, `host_leaf_starts` holds
  // the first row of the LAPACK leaf that the vector comes from. For any other vector it holds
  // kMerged.
  static constexpr Index kMerged = -1;
  std::vector<Index> host_leaf_starts;
};

// The properties of the whole matrix from which each merge derives its deflation tolerances.
struct MergeLimits {
  // The size of the smallest elements that matter. An error that is negligible compared with this
  // size is negligible everywhere in the matrix.
  double smallest_scale;

  // The largest magnitude in the matrix. LAPACK divides the matrix by it, which affects what LAPACK
  // deflates.
  double largest_element;
};

// One merge of divide and conquer, which finds the values of a subproblem from those of its two
// halves by solving a secular equation. The vectors of the whole are the block diagonal matrix of
// the halves' vectors, times a square matrix called the merge's factor. Computing the factor needs
// only the first and the last component of each of the halves' vectors.
//
// The values are numbered by "slot": first the poles of the secular equation in ascending order,
// and then the values that were deflated, which pass through the merge unchanged.
class Merge {
 public:
  Merge(const Condensed& matrix, const Subproblem& whole, const Spectrum& spectrum,
        const MergeLimits& limits);

  // The number of values that were not deflated, which is the order of the secular equation.
  Index poles() const { return kept_; }

  // `advance` does one pass of the work for one pole, and returns false if that fails. Pass 0 finds
  // the pole's root, pass 1 recomputes its element of z, and pass 2 normalises its vector. The
  // poles of one pass may run in any order or in parallel, but all must finish before the next pass
  // begins.
  static constexpr int kPasses = 3;
  bool advance(int pass, Index slot);

  // Sorts the merged values, and stores them in `spectrum`. All passes must have finished.
  void finish(Spectrum& spectrum);

  // Writes column `col` of the merge's factor, multiplied by `sign`, into `to` in the precision of
  // `to`.
  void write_column(Vectors side, Index col, double sign, const MatrixView& to) const;

 private:
  // A Givens rotation of two vectors whose values are nearly equal. It makes the first vector's
  // element of z zero, so that the first vector can be deflated.
  struct Rotation {
    Index first, second;
    double cosine, sine;
    bool is_right_only;
  };

  // One value and what a merge tracks of its vector: the element of z in the secular equation, the
  // first and last components, the vector's column in the halves (which is its row in the factor),
  // and its entry of Spectrum::host_leaf_starts.
  struct Pair {
    double value, z, first, last;
    Index row, host_leaf_start;
  };

  SecularEquation equation() const { return {poles_, z_, rho_, is_bidiagonal_}; }
  std::vector<Pair> deflate(std::span<const Pair> ascending, double coupling, double tolerance);
  void predict_deflation_of_host(double coupling, double tolerance);
  bool finish_vector(Index slot);

  // Element `pole` of the eigenvector, or right singular vector, that belongs to the root in
  // `slot`, before the vector is normalised.
  double right_element(const SecularEquation& equation, Index slot, Index pole) const {
    return exact_z_[pole] / equation.distance(roots_[slot], poles_[pole]);
  }
  // Element `pole` of a left singular vector, from the same element of the right one.
  double left_element(double right, Index pole) const {
    return pole == 0 ? -1 / std::sqrt(rho_) : poles_[pole] * right;
  }

  Range range_;
  bool is_bidiagonal_;

  // The power of two that brings the subproblem's norm near 1. All values in this class are
  // multiplied by it.
  double scale_ = 1;
  // The weight of the rank-one term in the secular equation.
  double rho_ = 0;
  // How many values remain after deflation.
  Index kept_ = 0;
  // The values and their vectors' data before and after the merge, indexed by slot.
  std::vector<Pair> before_, after_;
  std::vector<double> poles_, z_, exact_z_;
  // For each root, the signed factors that normalise its left and its right vector.
  std::vector<std::array<double, 2>> inverse_norms_;

  // For each pole: if LAPACK would deflate the vector whose largest element is at that pole, the
  // sign (1 or -1) that LAPACK would give to that element, and otherwise 0.
  std::vector<int> signs_on_host_;
  std::vector<SecularRoot> roots_;
  std::vector<Rotation> rotations_;
  std::vector<Index> slot_of_column_;
};

}  // namespace offblas
