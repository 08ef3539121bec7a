"""The Fortran call that a row-major call of LAPACKE turns into, which is what MKL logs.

LAPACKE copies each matrix into column-major order, without padding. So each leading dimension becomes a number of rows.
"""

import re

from mkltrace.model.shape import Args
from mkltrace.routines.leading_dimensions import rows_of
from mkltrace.routines.names import parse_name

_TRANSPOSED_NORMS = {"1": "I", "O": "I", "I": "1"}


def copy_to_columns(routine: str, args: Args) -> None:
    """Changes the arguments in place. A few routines make no copy, and work on the transpose."""
    operation = parse_name(routine).operation
    if operation == "lange":
        args |= {"norm": _TRANSPOSED_NORMS.get(str(args["norm"]), args["norm"]), "m": args["n"], "n": args["m"]}
    elif operation == "langb":
        args |= {"kl": args["ku"], "ku": args["kl"]}
    elif re.fullmatch("bbcsd|(or|un)(bdb|csd)", operation):
        args["trans"] = "N" if args["trans"] == "T" else "T"
    else:
        for name in args:
            rows = rows_of(operation, name, args) if name.startswith("ld") else None
            if rows is not None:
                args[name] = max(rows, 1)
