"""The records of CUBLAS_LOGINFO_DBG. They are untimed: `Time:` is a clock, not a duration.

    I! cuBLAS (v12.1) function cublasStatus_t cublasDdot_v2(cublasHandle_t, int, ...) called:
    i!  handle: type=cublasHandle_t; val=POINTER (IN HEX:0x0x5a00)
    i!  n: type=int; val=4096
    i! Time: 2026-01-01T00:00:07 elapsed from start 0.116667 minutes or 7.000000 seconds
    i!Process=9; Thread=1400; GPU=0; Handle=POINTER (IN HEX:0x0x5a00)

That is a header, arguments and a trailer. The text of the call is `cuBLAS cublasDdot_v2|n=4096|1400 GPU0`.

    dialect.py  the grammar of the lines
    records.py  which record each line belongs to, when threads print at once
"""

TEXT_PREFIX = b"cuBLAS "
