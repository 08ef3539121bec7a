"""The families of dense routines, as `--by family` shows them. In other sections, the section is the family."""

BLAS1 = "BLAS 1"
BLAS2 = "BLAS 2"
BLAS3 = "BLAS 3"
BLAS_EXTENSION = "BLAS extension"
LAPACK = "LAPACK"
SCALAPACK = "ScaLAPACK"
