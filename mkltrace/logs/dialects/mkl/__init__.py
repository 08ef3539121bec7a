"""Read the lines of MKL_VERBOSE. A call looks like this:

    MKL_VERBOSE DPOTRF(U,600,0x7f3a5c1ff010,600,0) 4.52ms CNR:OFF Dyn:1 FastMM:1 TID:0  NThr:1
    keyword     name   arguments                   time   state

The body is all that follows the keyword. These modules make a text and a time of a line that the scanner leaves:

    dialect.py    tells what each line is, reads banners, and accounts for what cannot be read
    grammar.py    the forms that a call's body can have
    sparse.py     pairs the BEGIN and END of a sparse call

These make a shape and a context of a text:

    parsing.py    name, arguments and state, and FFT descriptors
    arguments.py  the value of each argument, and which parameter of the routine it is
    layouts.py    which of them make the shape
"""

KEYWORD = b"MKL_VERBOSE"

# DGEMM, vdRngGaussian, oneapi::mkl::blas::row_major::gemm[half,half,float]
ROUTINE_NAME = rb"""(?x:
    [A-Za-z_] (?: \w | :: | \[unknown_layout\] ){0,120}
    (?: \[ [\w,<>: ]{1,80} \] )?  # a GPU routine's types
)"""


def text_of(name: bytes, arguments: bytes, state: bytes | None) -> bytes:
    """Return a call's text, as the scanner would give it."""
    return b"%s %s(%s) %s" % (KEYWORD, name, arguments, (state or b"").strip())
