#include "tests/support/matrix.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <sstream>

namespace offblas::test {
namespace {

const Index kPage = sysconf(_SC_PAGESIZE);

// Every precision reads these bytes as NaN, so a gap that is read spoils the result.
constexpr std::byte kGapByte{0xff};

std::byte* page_start(std::byte* address) {
  return address - reinterpret_cast<std::uintptr_t>(address) % kPage;
}
std::byte* page_end(std::byte* address) { return page_start(address + kPage - 1); }

long double size_of(Exact value) { return std::abs(value.real()) + std::abs(value.imag()); }

// The textbook product, and a real one for real precisions, where 0 * Inf must not arise.
Exact times(Exact a, Exact b, Precision precision) {
  if (!is_complex(precision)) return a.real() * b.real();
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

}  // namespace

Scalar Random::value(Precision precision) {
  const auto part = [&] {
    const double drawn = std::uniform_real_distribution<double>(-1, 1)(engine_);
    return is_double(precision) ? drawn : std::round(drawn * 0x1p24) * 0x1p-24;
  };
  return {part(), is_complex(precision) ? part() : 0};
}

Scalar Random::factor(Precision precision) {
  const Scalar any = 2.0 * value(precision);
  return pick(std::array<Scalar, 5>{1, -1, any.real(), any, any});
}

template <class Visitor>
void Matrix::for_each_line(Visitor visit) const {
  const Index element = element_bytes(precision_);
  for (Index line = 0; line < lines_ && length_ > 0; ++line) {
    std::byte* begin = data_ + line * ld_ * element;
    visit(begin, begin + length_ * element);
  }
}

Matrix::Matrix(Precision precision, Index rows, Index cols, bool row_major, Index gap,
               Random& random)
    : precision_(precision),
      rows_(rows),
      cols_(cols),
      row_major_(row_major),
      length_(row_major ? cols : rows),
      lines_(row_major ? rows : cols) {
  const Index element = element_bytes(precision);
  ld_ = gap == kPageGap ? (round_up(length_ * element, kPage) + kPage) / element
                        : std::max<Index>(1, length_ + gap);
  const Index bytes = (std::max<Index>(0, lines_ - 1) * ld_ + length_) * element;
  mapped_bytes_ = round_up(bytes, kPage) + 2 * kPage;
  void* mapping =
      mmap(nullptr, mapped_bytes_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapping == MAP_FAILED) throw std::runtime_error("cannot map a matrix");
  mapping_ = static_cast<std::byte*>(mapping);
  data_ = mapping_ + kPage + random.between(0, 1) * (round_up(bytes, kPage) - bytes);
  protect(PROT_READ | PROT_WRITE);
  for_each_line([](std::byte* begin, std::byte* end) {
    std::fill(page_start(begin), page_end(end), kGapByte);
  });
  fill([&](Index, Index) { return Exact(random.value(precision)); });
}

Matrix::~Matrix() { munmap(mapping_, mapped_bytes_); }

void Matrix::protect(int access) {
  std::byte* done = mapping_;
  for_each_line([&](std::byte* begin, std::byte* end) {
    std::byte* first = std::max(done, page_start(begin));
    done = page_end(end);
    if (first < done) mprotect(first, done - first, access);
  });
}

void Matrix::expose_only(const std::function<bool(Index, Index)>& is_stored, int access) {
  protect(PROT_NONE);
  std::byte* exposed = nullptr;
  for (Index line = 0; line < lines_; ++line) {
    for (Index along = 0; along < length_; ++along) {
      const Index row = row_major_ ? line : along;
      const Index col = row_major_ ? along : line;
      if (!is_stored(row, col) || page_start(at(row, col)) == exposed) continue;
      exposed = page_start(at(row, col));
      mprotect(exposed, kPage, access);
    }
  }
}

bool Matrix::gaps_are_intact() const {
  const auto is_gap = [](std::byte* begin, std::byte* end) {
    return std::all_of(begin, std::max(begin, end),
                       [](std::byte each) { return each == kGapByte; });
  };
  bool intact = true;
  std::byte* previous_end = mapping_;
  for_each_line([&](std::byte* begin, std::byte* end) {
    intact &= is_gap(previous_end, std::min(begin, page_end(previous_end))) &&
              is_gap(std::max(previous_end, page_start(begin)), begin);
    previous_end = end;
  });
  return intact && is_gap(previous_end, page_end(previous_end));
}

std::byte* Matrix::at(Index row, Index col) const {
  return data_ + (row_major_ ? row * ld_ + col : row + col * ld_) * element_bytes(precision_);
}

Exact Matrix::get(Index row, Index col) const {
  return with_element_type(precision_,
                           [&]<class T>(T) { return Exact(*reinterpret_cast<T*>(at(row, col))); });
}

void Matrix::set(Index row, Index col, Exact value) {
  with_element_type(precision_, [&]<class T>(T) {
    *reinterpret_cast<T*>(at(row, col)) = narrow_to<T>(Scalar(value));
  });
}

void Matrix::fill(const std::function<Exact(Index, Index)>& value) {
  for (Index col = 0; col < cols_; ++col) {
    for (Index row = 0; row < rows_; ++row) set(row, col, value(row, col));
  }
}

Dense::Dense(const Matrix& matrix) : Dense(matrix.rows(), matrix.cols()) {
  for (Index col = 0; col < cols; ++col) {
    for (Index row = 0; row < rows; ++row) (*this)(row, col) = matrix.get(row, col);
  }
}

Dense Dense::op(char letter) const {
  if (letter == 'N') return *this;
  Dense result(cols, rows);
  for (Index i = 0; i < rows; ++i) {
    for (Index j = 0; j < cols; ++j)
      result(j, i) = letter == 'C' ? conj((*this)(i, j)) : (*this)(i, j);
  }
  return result;
}

Reference& Reference::add(Scalar alpha, const Dense& a, const Dense& b) {
  if (alpha == 0.0 || a.cols == 0) return *this;
  terms_ += a.cols;
  const Dense rows_of_a = a.op('T');
  for (Index col = 0; col < value_.cols; ++col) {
    for (Index row = 0; row < value_.rows; ++row) {
      Exact sum = 0;
      long double magnitude = 0;
      for (Index k = 0; k < a.cols; ++k) {
        const Exact term = times(rows_of_a(k, row), b(k, col), precision_);
        sum += term;
        magnitude += size_of(term);
      }
      value_(row, col) += times(alpha, sum, precision_);
      magnitude_(row, col) += size_of(alpha) * magnitude;
    }
  }
  return *this;
}

Reference& Reference::add(Scalar beta, const Dense& c) {
  for (std::size_t i = 0; beta != 0.0 && i < c.values.size(); ++i) {
    value_.values[i] += times(beta, c.values[i], precision_);
    magnitude_.values[i] += size_of(beta) * size_of(c.values[i]);
  }
  return *this;
}

std::string Reference::mismatch(const Dense& actual,
                                const std::function<bool(Index, Index)>& compared) const {
  // Errors grow like the root of the number of terms. A reduced precision is far outside this.
  const long double unit = is_double(precision_) ? 0x1p-53L : 0x1p-24L;
  const long double tolerance = unit * (8 + 2 * std::sqrt(static_cast<long double>(terms_)));
  for (Index col = 0; col < value_.cols; ++col) {
    for (Index row = 0; row < value_.rows; ++row) {
      if (compared && !compared(row, col)) continue;
      const Exact got = actual(row, col);
      const Exact wanted = value_(row, col);
      bool agrees = size_of(got - wanted) <= tolerance * magnitude_(row, col).real();
      if (!std::isfinite(size_of(wanted))) {
        // Which part of a complex infinity turns into NaN depends on the order of the operations.
        agrees = is_complex(precision_)
                     ? !std::isfinite(size_of(got))
                     : got == wanted || (std::isnan(got.real()) && std::isnan(wanted.real()));
      }
      if (agrees) continue;
      std::ostringstream text;
      text.precision(18);
      text << "element " << row << "," << col << " is " << got << ", not " << wanted;
      return text.str();
    }
  }
  return "";
}

}  // namespace offblas::test
