#include "routines/svd/gesvd.hpp"

namespace offblas {
namespace {

// The rotations of the QR iteration run on one core, at the speed of its cache.
constexpr double kFlopsPerVectorByMerges = 4.0 / 3, kFlopsPerVectorByQrIteration = 30;

struct VectorsArgument {
  char job;  // All, some, over the matrix, or none.
  In data;
  Number ld;
};

char job_of(Decoding& call, Flag flag) {
  call.require(flag.is('A') || flag.is('S') || flag.is('O') || flag.is('N'), flag.position);
  return static_cast<char>(-flag.code);
}

Svd decode_svd(Decoding& call, Number m, Number n, In a, Number lda, In s, const VectorsArgument& u,
               const VectorsArgument& vt) {
  const MatrixView matrix = call.matrix(a, m, n, lda);
  const Number length = m < n ? m : n;
  if (length < 2) call.handling = Handling::host_only;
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
  void* values = const_cast<void*>(s);
  return m < n ? Svd{{}, matrix.transposed(), values, right, left, /*is_wide=*/true}
               : Svd{{}, matrix, values, left, right, /*is_wide=*/false};
}

Index least_for_gesdd(const Svd& svd, char job) {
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

Index least_for_gesvd(const Svd& svd) {
  const Index m = svd.a.rows, n = svd.a.cols;
  const Index rows = svd.job().has_qr_first && !svd.u ? n : m;
  return is_complex(svd.a.precision) ? 2 * n + rows : std::max(3 * n + rows, 5 * n);
}

}  // namespace

Svd decode_gesdd(Decoding& call, Flag jobz, Number m, Number n, In a, Number lda, In s, In u,
                 Number ldu, In vt, Number ldvt, Room /*work*/, RoomSize lwork, Room /*iwork*/) {
  const char job = job_of(call, jobz), other = job == 'O' ? 'S' : job;
  Svd svd = decode_svd(call, m, n, a, lda, s, {m < n ? other : job, u, ldu},
                       {m < n ? job : other, vt, ldvt});
  svd.qr_first_from = is_complex(call.precision()) ? 17.0 / 9 : 11.0 / 6;
  svd.flops_per_vector = kFlopsPerVectorByMerges;
  call.workspace(lwork, svd.a.cols < 2 ? 1 : least_for_gesdd(svd, job));
  return svd;
}

Svd decode_complex_gesdd(Decoding& call, Flag jobz, Number m, Number n, In a, Number lda, In s,
                         In u, Number ldu, In vt, Number ldvt, Room work, RoomSize lwork,
                         Room /*rwork*/, Room iwork) {
  return decode_gesdd(call, jobz, m, n, a, lda, s, u, ldu, vt, ldvt, work, lwork, iwork);
}

Svd decode_gesvd(Decoding& call, Flag jobu, Flag jobvt, Number m, Number n, In a, Number lda, In s,
                 In u, Number ldu, In vt, Number ldvt, Room /*work*/, RoomSize lwork) {
  call.require(!jobu.is('O') || !jobvt.is('O'), jobvt.position);
  Svd svd = decode_svd(call, m, n, a, lda, s, {job_of(call, jobu), u, ldu},
                       {job_of(call, jobvt), vt, ldvt});
  svd.qr_first_from = 1.6;
  svd.driver.method = HostDriver::Method::qr_iteration;
  svd.flops_per_vector = kFlopsPerVectorByQrIteration / (svd.u && svd.w ? 1 : 2);
  call.workspace(lwork, svd.a.cols < 2 ? 1 : least_for_gesvd(svd));
  return svd;
}

Svd decode_complex_gesvd(Decoding& call, Flag jobu, Flag jobvt, Number m, Number n, In a,
                         Number lda, In s, In u, Number ldu, In vt, Number ldvt, Room work,
                         RoomSize lwork, Room /*rwork*/) {
  return decode_gesvd(call, jobu, jobvt, m, n, a, lda, s, u, ldu, vt, ldvt, work, lwork);
}

}  // namespace offblas
