! Prints results that are known without a BLAS, so that any library must give the same.
program overlaps
  implicit none
  complex(8), external :: zdotc, zdotu
  complex(4), external :: cdotc, cdotu
  real(4), external :: sdot
  complex(8) :: x(2) = [(1, 2), (3, 4)], y(2) = [(5, 6), (7, 8)]
  complex(4) :: u(2) = [(1, 2), (3, 4)], v(2) = [(5, 6), (7, 8)]
  real(4) :: r(2) = [3, 4]
  complex(8) :: h(2, 2) = reshape([(4, 0), (0, -2), (0, 2), (10, 0)], [2, 2])
  real(8) :: a(2, 2) = reshape([2, 1, 1, 3], [2, 2]), b(2) = [4, 7], c(2, 2)
  integer :: pivots(2), info

  print '(8i4)', nint([real(8) :: parts(zdotc(2, x, 1, y, 1)), parts(zdotu(2, x, 1, y, 1))])
  print '(8i4)', nint([parts(cmplx(cdotc(2, u, 1, v, 1), kind=8)), parts(cmplx(cdotu(2, u, 1, v, 1), kind=8))])
  print '(8i4)', nint(sdot(2, r, 1, r, 1))
  call dgemm('N', 'T', 2, 2, 2, 1d0, a, 2, a, 2, 0d0, c, 2)
  print '(8i4)', nint(c)
  call dgesv(2, 1, a, 2, pivots, b, 2, info)
  print '(8i4)', nint(b), info
  call zpotf2('U', 2, h, 2, info) ! it calls zdotc
  print '(8i4)', nint(real([h(1, 1), h(2, 2)])), info

contains
  function parts(z)
    complex(8) :: z
    real(8) :: parts(2)
    parts = [real(z), aimag(z)]
  end function
end program
