#pragma once

#include "routines/condensed/condensed.hpp"
#include "routines/condensed/secular_equation.hpp"

namespace offblas {

// Which singular vectors. Eigenvectors count as right ones.
enum class Vectors : bool { left, right };

// A square on the diagonal of a condensed matrix, torn from the rest.
//
// Two halves of a tridiagonal matrix are joined by a term of rank one. Those of a bidiagonal matrix
// are joined by the last row of the first half, which therefore lacks that row and has a null
// vector.
struct Subproblem {
  Range range;
  bool has_null = false;

  // How many more times LAPACK would halve it. At zero it is one of LAPACK's leaves.
  int cuts_of_host = 0;

  // A whole block, between two places where the matrix splits.
  static Subproblem of_block(const Condensed& matrix, Range block);

  // Where LAPACK cuts, since the signs of the vectors follow from that. The second may be empty.
  std::array<Subproblem, 2> halves(const Condensed& matrix) const;
};

// The values of the subproblems, each with the ends of its right vector. Eigenvalues ascend.
// Singular values descend, and the last of a subproblem may be kNull.
struct Spectrum {
  static constexpr double kNull = -1;

  // Of the subproblems of order 1.
  explicit Spectrum(const Condensed& matrix);

  std::vector<double> values, firsts, lasts;

  // If LAPACK would have deflated a vector in every merge so far: the first row of its leaf there.
  static constexpr Index kMerged = -1;
  std::vector<Index> leaves_of_host;
};

// What every merge of one matrix must know of the whole.
struct MergeLimits {
  double smallest_scale;   // An error that is negligible beside this is negligible everywhere.
  double largest_element;  // LAPACK scales the matrix by it.
};

// The vectors of two halves, side by side on a diagonal, times a factor are those of the whole. The
// factor needs only the ends of the vectors.
//
// A slot is one of the secular equation's poles, or after those a value that has been deflated.
class Merge {
 public:
  Merge(const Condensed& matrix, const Subproblem& whole, const Spectrum& spectrum,
        const MergeLimits& limits);

  Index poles() const { return kept_; }

  // Each pass takes every pole, in any order or at once, before the next begins. False if it fails.
  static constexpr int kPasses = 3;
  bool advance(int pass, Index slot);

  // After the passes.
  void finish(Spectrum& spectrum);

  // A column of the factor times `sign`, in the precision of `to`.
  void write_column(Vectors side, Index col, double sign, const MatrixView& to) const;

 private:
  // Of two vectors with nearly one value, it leaves the first out of the secular equation.
  struct Rotation {
    Index first, second;
    double cosine, sine;
    bool is_right_only;
  };
  // A value, with its element of z, the ends of its vector and its column in the halves.
  struct Pair {
    double value, z, first, last;
    Index row, leaf_of_host;
  };

  SecularEquation equation() const { return {poles_, z_, rho_, is_bidiagonal_}; }
  std::vector<Pair> deflate(std::span<const Pair> ascending, double coupling, double tolerance);
  void predict_deflation_of_host(double coupling, double tolerance);
  bool finish_vector(Index slot);

  // Of the vector of the root in `slot`, before it is normalised.
  double right_element(const SecularEquation& equation, Index slot, Index pole) const {
    return exact_z_[pole] / equation.distance(roots_[slot], poles_[pole]);
  }
  double left_element(double right, Index pole) const {
    return pole == 0 ? -1 / std::sqrt(rho_) : poles_[pole] * right;
  }

  Range range_;
  bool is_bidiagonal_;
  double scale_ = 1;  // A power of two. The values here are those of the matrix times it.
  double rho_ = 0;
  Index kept_ = 0;
  std::vector<Pair> before_, after_;  // By slots.
  std::vector<double> poles_, z_, exact_z_;
  std::vector<std::array<double, 2>> inverse_norms_;  // Left and right.
  // By poles: if LAPACK would deflate the vector that this pole dominates, the sign that it would
  // give that element; else zero.
  std::vector<int> signs_on_host_;
  std::vector<SecularRoot> roots_;
  std::vector<Rotation> rotations_;
  std::vector<Index> slot_of_column_;
};

}  // namespace offblas
