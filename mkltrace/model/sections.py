"""The sections of a report, each with its own totals, tables and slowest calls, and the families of routines."""

BLAS_LAPACK = "BLAS / LAPACK"
FFT = "FFT"
SPARSE = "Sparse BLAS"
RNG = "RNG"
ONEDNN = "oneDNN"
CUBLAS = "cuBLAS"
OTHER = "Other"

SECTIONS = (BLAS_LAPACK, FFT, SPARSE, RNG, ONEDNN, CUBLAS, OTHER)  # in the order of a report

# The families of dense routines, as `--by family` shows them. In other sections, the section is the family.
BLAS1 = "BLAS 1"
BLAS2 = "BLAS 2"
BLAS3 = "BLAS 3"
BLAS_EXTENSION = "BLAS extension"
LAPACK = "LAPACK"
SCALAPACK = "ScaLAPACK"
