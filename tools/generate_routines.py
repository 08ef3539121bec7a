"""Write the table of argument names from MKL's headers.

    pip install mkl-include
    python tools/generate_routines.py .venv/include [OLDER_INCLUDE...] > mkltrace/dialects/mkl/routines.tsv

The first folder that declares a routine wins; older ones add routines that were since removed.
"""

import re
import sys
from collections import defaultdict
from pathlib import Path

from mkltrace.dialects.mkl.headers import read_headers

Routines = dict[str, tuple[str, str]]


def as_printed(routines: Routines) -> Routines:
    """Correct the routines whose verbose line differs from their prototype."""
    printed = {name: entry for name, entry in routines.items() if not name.startswith("MKL_CBLAS_")}
    printed["CHLA_TRANSTYPE"] = "LAPACK", "trans"
    printed["STRSYL3"] = routines["DTRSYL3"]
    for letter in "SD":
        family, words = routines[f"{letter}LAQZ0"]
        printed[f"{letter}LAQZ0"] = family, " ".join(["$wants", "$wantq", "$wantz", *words.split()[3:]])
    for letter in "SDCZ":
        printed[f"MKL_JIT_CREATE_{letter}GEMM"] = "BLAS extension", "* $transa $transb m n k * lda ldb * ldc"
    for name, (family, words) in routines.items():
        # A real scalar passed by value is skipped in these, which shifts all that follows it.
        if re.fullmatch(r"MKL_[SD](GEMM|TRSM)_COMPACT", name):
            sound, _, shifted = words.partition(" *")
            printed[name] = family, sound + " ?" * (1 + len(shifted.split()))
        if name.endswith("TREVC3"):  # 2018 and 2019 print the work arrays as integers
            printed[name] = family, re.sub(r"\* (lr?work)", r"? \1", words)
    return printed


def table(includes: list[Path]) -> str:
    routines: Routines = {}
    for include in includes:
        routines = read_headers(include) | routines
    names = defaultdict(list)
    for name, entry in sorted(as_printed(routines).items()):
        names[entry].append(name)
    rows = [f"{family}\t{words}\t {' '.join(group)}" for (family, words), group in sorted(names.items())]
    return "\n".join(["# Made by tools/generate_routines.py: family, signature, routines.", *rows]) + "\n"


if __name__ == "__main__":
    sys.stdout.write(table([Path(folder) for folder in sys.argv[1:]]) if sys.argv[1:] else str(__doc__))
