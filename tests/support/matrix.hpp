#pragma once

#include <functional>
#include <random>
#include <string>

#include "problem/precision.hpp"

namespace offblas::test {

// The reference shares no code with the library, and computes in extended precision.
using Exact = std::complex<long double>;

class Random {
 public:
  explicit Random(unsigned seed) : engine_(seed) {}

  Index between(Index least, Index most) {
    return std::uniform_int_distribution<Index>(least, most)(engine_);
  }
  template <class List>
  auto pick(const List& list) {
    return list[static_cast<std::size_t>(between(0, std::ssize(list) - 1))];
  }
  char letter(std::string_view letters) { return pick(letters); }

  // From -1 to 1 in each part, and exact in the precision.
  Scalar value(Precision precision);

  // Often 1, -1 or real, where libraries take short cuts. Never 0.
  Scalar factor(Precision precision);

 private:
  std::mt19937_64 engine_;
};

// A matrix with an inaccessible page right before or after it. Only the lines that hold elements
// are accessible, so the leading dimension may be huge.
class Matrix {
 public:
  // A `gap` of kPageGap puts an inaccessible page after every line.
  static constexpr Index kPageGap = -1;
  Matrix(Precision precision, Index rows, Index cols, bool row_major, Index gap, Random& random);
  Matrix(const Matrix&) = delete;
  Matrix& operator=(const Matrix&) = delete;
  ~Matrix();

  Precision precision() const { return precision_; }
  Index rows() const { return rows_; }
  Index cols() const { return cols_; }
  Index ld() const { return ld_; }
  const void* data() const { return data_; }

  Exact get(Index row, Index col) const;
  void set(Index row, Index col, Exact value);
  void fill(const std::function<Exact(Index row, Index col)>& value);

  // The first bytes of an element, for watching a call at work. That is a race, and meant as one.
  [[gnu::no_sanitize_thread]] std::uint32_t peek(Index row, Index col) const {
    return *reinterpret_cast<const volatile std::uint32_t*>(at(row, col));
  }

  // PROT_READ for inputs, PROT_NONE for what must stay unread.
  void protect(int access);

  // Makes the pages inaccessible that hold none of these elements.
  void expose_only(const std::function<bool(Index row, Index col)>& is_stored, int access);

  // Whether the bytes around the lines, on their pages, are as they were made.
  bool gaps_are_intact() const;

 private:
  std::byte* at(Index row, Index col) const;
  template <class Visitor>
  void for_each_line(Visitor visit) const;

  Precision precision_;
  Index rows_, cols_;
  bool row_major_;
  Index length_, lines_, ld_;
  std::size_t mapped_bytes_;
  std::byte* mapping_;
  std::byte* data_;
};

// A plain copy, for the reference to work on.
struct Dense {
  Index rows = 0, cols = 0;
  std::vector<Exact> values;

  Dense(Index row_count, Index col_count)
      : rows(row_count), cols(col_count), values(static_cast<std::size_t>(rows * cols)) {}
  explicit Dense(const Matrix& matrix);

  Exact& operator()(Index row, Index col) { return values[row + col * rows]; }
  const Exact& operator()(Index row, Index col) const { return values[row + col * rows]; }

  // 'N', 'T' or 'C'.
  Dense op(char letter) const;

  static Dense of(Index rows, Index cols,
                  const std::function<Exact(Index row, Index col)>& element) {
    Dense matrix(rows, cols);
    for (Index i = 0; i < rows * cols; ++i) matrix.values[i] = element(i % rows, i / rows);
    return matrix;
  }
  Dense corner(Index first_rows, Index first_cols) const {
    return of(first_rows, first_cols, std::cref(*this));
  }
};

// A sum of products, with the sum of their magnitudes, which bounds its rounding error.
class Reference {
 public:
  Reference(Precision precision, Index rows, Index cols)
      : precision_(precision), value_(rows, cols), magnitude_(rows, cols) {}

  // A zero factor leaves its matrices unread.
  Reference& add(Scalar alpha, const Dense& a, const Dense& b);
  Reference& add(Scalar beta, const Dense& c);

  // Empty if `actual` agrees wherever `compared` says; else the first element that does not.
  std::string mismatch(const Dense& actual,
                       const std::function<bool(Index, Index)>& compared = nullptr) const;

 private:
  Precision precision_;
  Dense value_, magnitude_;
  Index terms_ = 0;
};

}  // namespace offblas::test
