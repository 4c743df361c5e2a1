#pragma once

#include "routines/svd/svd.hpp"

namespace offblas {

// The host's cost for each singular vector of a bidiagonal matrix of order n, in units of n * n
// flops at gemm speed: for gesdd's divide and conquer, and for gesvd's QR iteration. The latter is
// far higher because its Givens rotations run on one core, limited by the speed of the cache.
inline constexpr double kFlopsPerVectorByMerges = 4.0 / 3, kFlopsPerVectorByQrIteration = 30;

// The arguments of an SVD driver that describe one of its outputs, U or VT.
struct VectorsArgument {
  // LAPACK's job letter: 'A' for all vectors, 'S' for the first min(m, n), 'O' for those written
  // over the input matrix, and 'N' for none.
  char job;
  In data;
  Number ld;
};

// Checks a job flag, and returns its letter in upper case.
inline char decode_svd_job(Decoding& call, Flag flag) {
  call.require(flag.is('A') || flag.is('S') || flag.is('O') || flag.is('N'), flag.position);
  return static_cast<char>(-flag.code);
}

// Decodes the arguments that gesdd and gesvd share. A wide matrix is decoded as its transpose, for
// which U and VT swap roles.
inline Svd decode_svd(Decoding& call, Number m, Number n, In a, Number lda, In s,
                      const VectorsArgument& u, const VectorsArgument& vt) {
  const MatrixView matrix = call.matrix(a, m, n, lda);
  const Number length = m < n ? m : n;
  if (length < 2) call.handling = Handling::host_only;
  // Returns the place in the caller's memory for the vectors of one side, if they are wanted.
  const auto place = [&](const VectorsArgument& own, Number rows,
                         Number cols) -> std::optional<MatrixView> {
    if (own.job == 'A' || own.job == 'S') return call.matrix(own.data, rows, cols, own.ld);
    call.unused_matrix(&own == &vt ? cols : Index{1}, own.ld);
    if (own.job == 'O') return matrix.block({{0, rows}, {0, cols}});
    return std::nullopt;
  };
  const auto left = place(u, m, u.job == 'A' ? m : length);
  auto right = place(vt, vt.job == 'A' ? n : length, n);
  if (right) right = right->transposed();

  return m < n ? Svd{{}, matrix.transposed(), s, right, left, /*is_wide=*/true}
               : Svd{{}, matrix, s, left, right, /*is_wide=*/false};
}

// The smallest `lwork` that LAPACK's gesdd accepts. The device needs no workspace from the caller,
// but a call that passes too little is invalid, and must go to the host's LAPACK for its error.
inline Index min_lwork_of_gesdd(const Svd& svd, char job) {
  const Index m = svd.a.rows, n = svd.a.cols, square = n * n;
  const bool has_qr_first = svd.job().has_qr_first;
  if (is_complex(svd.a.precision)) {
    if (!has_qr_first) return 2 * n + m + (job == 'O' ? square : 0);
    if (job == 'A') return square + std::max(3 * n, n + m);
    return 3 * n + (job == 'O' ? 2 * square : job == 'S' ? square : 0);
  }
  const Index bdsdc = job == 'N' ? 7 * n : 3 * square + 4 * n;
  if (!has_qr_first) return 3 * n + std::max(m, bdsdc + (job == 'O' ? square : 0));
  if (job == 'A') return square + std::max(3 * n + bdsdc, n + m);
  return bdsdc + (job == 'N' ? n : 3 * n + (job == 'O' ? 2 : 1) * square);
}

// The smallest `lwork` that LAPACK's gesvd accepts.
inline Index min_lwork_of_gesvd(const Svd& svd) {
  const Index m = svd.a.rows, n = svd.a.cols;
  const Index rows = svd.job().has_qr_first && !svd.u ? n : m;
  return is_complex(svd.a.precision) ? 2 * n + rows : std::max(3 * n + rows, 5 * n);
}

inline Svd decode_gesdd(Decoding& call, Flag jobz, Number m, Number n, In a, Number lda, In s, In u,
                        Number ldu, In vt, Number ldvt, Room /*work*/, RoomSize lwork,
                        Room /*iwork*/) {
  const char job = decode_svd_job(call, jobz), other = job == 'O' ? 'S' : job;
  Svd svd = decode_svd(call, m, n, a, lda, s, {m < n ? other : job, u, ldu},
                       {m < n ? job : other, vt, ldvt});
  svd.qr_first_ratio = is_complex(call.precision()) ? 17.0 / 9 : 11.0 / 6;
  svd.flops_per_vector = kFlopsPerVectorByMerges;
  call.workspace(lwork, svd.a.cols < 2 ? 1 : min_lwork_of_gesdd(svd, job));
  return svd;
}

// The complex gesdd has the parameters of the real one, plus an `rwork` array that offblas ignores.
inline Svd decode_complex_gesdd(Decoding& call, Flag jobz, Number m, Number n, In a, Number lda,
                                In s, In u, Number ldu, In vt, Number ldvt, Room work,
                                RoomSize lwork, Room /*rwork*/, Room iwork) {
  return decode_gesdd(call, jobz, m, n, a, lda, s, u, ldu, vt, ldvt, work, lwork, iwork);
}

inline Svd decode_gesvd(Decoding& call, Flag jobu, Flag jobvt, Number m, Number n, In a, Number lda,
                        In s, In u, Number ldu, In vt, Number ldvt, Room /*work*/, RoomSize lwork) {
  call.require(!jobu.is('O') || !jobvt.is('O'), jobvt.position);
  Svd svd = decode_svd(call, m, n, a, lda, s, {decode_svd_job(call, jobu), u, ldu},
                       {decode_svd_job(call, jobvt), vt, ldvt});
  svd.qr_first_ratio = 1.6;
  svd.driver.method = HostDriver::Method::qr_iteration;
  svd.flops_per_vector = kFlopsPerVectorByQrIteration / (svd.u && svd.w ? 1 : 2);
  call.workspace(lwork, svd.a.cols < 2 ? 1 : min_lwork_of_gesvd(svd));
  return svd;
}

// The complex gesvd has the parameters of the real one, plus an `rwork` array that offblas ignores.
inline Svd decode_complex_gesvd(Decoding& call, Flag jobu, Flag jobvt, Number m, Number n, In a,
                                Number lda, In s, In u, Number ldu, In vt, Number ldvt, Room work,
                                RoomSize lwork, Room /*rwork*/) {
  return decode_gesvd(call, jobu, jobvt, m, n, a, lda, s, u, ldu, vt, ldvt, work, lwork);
}

}  // namespace offblas
