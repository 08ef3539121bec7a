"""The lines of MKL_VERBOSE. A call looks like this:

    MKL_VERBOSE DPOTRF(U,600,0x7f3a5c1ff010,600,0) 4.52ms CNR:OFF Dyn:1 FastMM:1 TID:0  NThr:1
    keyword     name   arguments                   time   state

From a line to a text and a time, for the lines that the scanner leaves:

    dialect.py    tells what each line is, and accounts for what cannot be read
    segments.py   the grammar of what follows the keyword
    sparse.py     pairs the BEGIN and END of a sparse call
    banner.py     the version line

From a text to a shape and a context:

    parsing.py    name, arguments and state
    arguments.py  how each argument is printed, and its value
    matching.py   which parameter of the routine each argument is
    layouts.py    which of them make the shape
    fft.py        FFT descriptors
"""

KEYWORD = b"MKL_VERBOSE"

# DGEMM, vdRngGaussian, oneapi::mkl::blas::row_major::gemm[half,half,float]
ROUTINE_NAME = rb"""(?x:
    [A-Za-z_] (?: \w | :: | \[unknown_layout\] ){0,120}
    (?: \[ [\w,<>: ]{1,80} \] )?  # a GPU routine's types
)"""


def text_of(name: bytes, arguments: bytes, state: bytes | None) -> bytes:
    """A call's text, as the scanner would give it."""
    return b"%s %s(%s) %s" % (KEYWORD, name, arguments, (state or b"").strip())
