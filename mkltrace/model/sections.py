"""The parts of a report. Each has its own totals, tables and slowest calls."""

BLAS_LAPACK = "BLAS / LAPACK"
FFT = "FFT"
SPARSE = "Sparse BLAS"
RNG = "RNG"
ONEDNN = "oneDNN"
CUBLAS = "cuBLAS"
OTHER = "Other"

SECTIONS = (BLAS_LAPACK, FFT, SPARSE, RNG, ONEDNN, CUBLAS, OTHER)  # in the order of a report
