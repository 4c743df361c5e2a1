! Calls the Fortran names, and stops with an error if a result is wrong.
program linked
  implicit none
  double precision :: a(2, 2), b(2, 2), c(2, 2)
  complex(8) :: x(2), y(2)
  complex(8), external :: zdotc
  complex, external :: cdotu
  real, external :: sdot, snrm2

  a = reshape([2, 1, 0, 4], [2, 2])
  b = reshape([1, 3, 2, 4], [2, 2])
  call dgemm('No transpose', 'n', 2, 2, 2, 1d0, a, 2, b, 2, 0d0, c, 2)
  if (any(c /= matmul(a, b))) error stop 'dgemm'
  call dtrsm('Left', 'Lower', 'N', 'Non-unit', 2, 2, 1d0, a, 2, c, 2)
  if (any(c /= b)) error stop 'dtrsm'

  x = [(2, 0), (1, 4)]
  y = [(1, 2), (3, 4)]
  if (zdotc(2, x, 1, y, 1) /= (21, -4)) error stop 'zdotc'
  if (cdotu(2, cmplx(x), 1, cmplx(y), -1) /= (-1, 14)) error stop 'cdotu'
  if (sdot(2, [3., 4.], 1, [3., 4.], 1) /= 25) error stop 'sdot'
  if (snrm2(2, [3., 4.], 1) /= 5) error stop 'snrm2'
end program linked
