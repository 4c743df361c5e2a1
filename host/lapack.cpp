#include "host/lapack.hpp"

#include "settings/thread_state.hpp"

namespace offblas {
namespace {

// Everything travels by address. On a little-endian machine a 64-bit integer serves either width.
template <class T>
const void* address_of(const T& argument) {
  if constexpr (std::is_pointer_v<T>) {
    return argument;
  } else {
    return &argument;
  }
}

template <class>
using Address = const void*;

// `info` and the lengths of two flags follow. A routine that has fewer ignores them.
template <class... Arguments>
Index call(const Lapack& library, Lapack::Name name, Precision precision, Arguments... arguments) {
  using Routine = void(Address<Arguments>..., Index*, std::size_t, std::size_t);
  const HostArithmetic arithmetic;
  Index info = 0;
  reinterpret_cast<Routine*>(
      library.addresses[static_cast<std::size_t>(name)][index_of(precision)])(
      address_of(arguments)..., &info, 1, 1);
  return library.wide_integers ? info : static_cast<std::int32_t>(info);
}

char uplo_of(const MatrixView& triangle) { return triangle.shape.lower ? 'L' : 'U'; }

}  // namespace

std::string Lapack::routine(std::size_t name, Precision precision) {
  const bool is_unitary =
      static_cast<Lapack::Name>(name) == Lapack::Name::ormqr && is_complex(precision);
  return letter_of(precision) + std::string(is_unitary ? "unmqr" : kNames[name]);
}

bool Lapack::is_complete(Precision precision) const {
  return std::all_of(addresses.begin(), addresses.end(),
                     [&](const auto& each) { return each[index_of(precision)] != nullptr; });
}

Index Lapack::getrf(const MatrixView& a, Pivots pivots) const {
  return call(*this, Lapack::Name::getrf, a.precision, a.rows, a.cols, a.data, a.col_stride,
              pivots.data);
}

void Lapack::getrs(char op, const MatrixView& lu, Pivots pivots, const MatrixView& b) const {
  call(*this, Lapack::Name::getrs, b.precision, op, b.rows, b.cols, lu.data, lu.col_stride,
       pivots.data, b.data, b.col_stride);
}

Index Lapack::potrf(const MatrixView& triangle) const {
  return call(*this, Lapack::Name::potrf, triangle.precision, uplo_of(triangle), triangle.rows,
              triangle.data, triangle.col_stride);
}

void Lapack::potrs(const MatrixView& triangle, const MatrixView& b) const {
  call(*this, Lapack::Name::potrs, b.precision, uplo_of(triangle), b.rows, b.cols, triangle.data,
       triangle.col_stride, b.data, b.col_stride);
}

void Lapack::invert_upper(const MatrixView& a) const {
  call(*this, Lapack::Name::trtri, a.precision, 'U', 'N', a.rows, a.data, a.col_stride);
}

void Lapack::swap_rows(const MatrixView& a, Pivots pivots, Range swaps, bool undoes) const {
  if (a.size() == 0 || swaps.is_empty()) return;
  call(*this, Lapack::Name::laswp, a.precision, a.cols, a.data, a.col_stride, swaps.begin + 1,
       swaps.end, pivots.data, Index{undoes ? -1 : 1});
}

void Lapack::geqrf(const MatrixView& a, const void* tau, const MatrixView& work) const {
  call(*this, Lapack::Name::geqrf, a.precision, a.rows, a.cols, a.data, a.col_stride, tau,
       work.data, work.rows);
}

void Lapack::reflect(const MatrixView& reflectors, const void* tau, const MatrixView& c,
                     const MatrixView& work) const {
  call(*this, Lapack::Name::ormqr, c.precision, 'L', is_complex(c.precision) ? 'C' : 'T', c.rows,
       c.cols, reflectors.cols, reflectors.data, reflectors.col_stride, tau, c.data, c.col_stride,
       work.data, work.rows);
}

}  // namespace offblas
