"""How many rows each matrix of a call has, which is the least that its leading dimension can be."""

import re
from collections.abc import Callable
from functools import cache
from types import SimpleNamespace
from typing import TypeAlias

from mkltrace.model.shape import Args

# A rule gives the rows from the call's arguments, or None where they do not tell.
_RowCount: TypeAlias = Callable[[SimpleNamespace], int | None]


def _unknown(call: SimpleNamespace) -> None:
    return None


def _m(call: SimpleNamespace) -> int:
    return int(call.m)


def _n(call: SimpleNamespace) -> int:
    return int(call.n)


def _m_or_else_n(call: SimpleNamespace) -> int | None:
    return getattr(call, "m", getattr(call, "n", None))


def _of_the_side(call: SimpleNamespace) -> int:
    """Return the order of a square matrix that is applied to an m by n one."""
    return _m(call) if call.side == "L" else _n(call)


def _of_gemm_s_b(call: SimpleNamespace) -> int:
    return int(call.k if call.transb == "N" else call.n)


def _of_u(call: SimpleNamespace) -> int:
    job = getattr(call, "jobz", None) or call.jobu
    return _m(call) if job in "ASV" or (hasattr(call, "jobz") and job == "O" and call.m < call.n) else 1


def _of_vt(call: SimpleNamespace) -> int:
    job = getattr(call, "jobz", None) or call.jobvt
    if job == "A" or (hasattr(call, "jobz") and job == "O" and call.m >= call.n):
        return _n(call)
    return min(_m(call), _n(call)) if job in "SV" else 1


def _band(call: SimpleNamespace) -> int:
    return int(call.kl + call.ku + 1)


def _factored_band(call: SimpleNamespace) -> int:
    return _band(call) + int(call.kl)


# By operation, where a matrix does not have m rows (or n, where there is no m). The first rule that applies counts.
_ROWS: dict[str, dict[str, _RowCount]] = {
    "gemm": {"lda": lambda call: call.m if call.transa == "N" else call.k, "ldb": _of_gemm_s_b},
    "gemmtr?": {"lda": lambda call: call.n if call.transa == "N" else call.k, "ldb": _of_gemm_s_b},
    "(sy|he)mm|tr[ms]m": {"lda": _of_the_side},
    "(sy|he)r2?k": dict.fromkeys(["lda", "ldb"], lambda call: call.n if call.trans == "N" else call.k),
    "gbmv": {"lda": _band},
    "[sht]b[ms]v": {"lda": lambda call: call.k + 1},
    "gb(con|sv|trf|trs)": {"ldab": _factored_band},
    "gb.*": {"ldab": _band, "ldafb": _factored_band, "ldpt": _n},
    "[sh]bg(v[dx]?|st)": {"ldab": lambda call: call.ka + 1, "ldbb": lambda call: call.kb + 1},
    "[psht]b.*": dict.fromkeys(["ldab", "ldafb"], lambda call: call.kd + 1),
    "gels[dsyt]?|getsls": {"ldb": lambda call: max(call.m, call.n)},
    "gesdd|gesvdx?": {"ldu": _of_u, "ldvt": _of_vt},
    "bdsqr": {"ldu": lambda call: call.nru},
    "bdsvdx": {"ldz": lambda call: 2 * call.n if call.jobz == "V" else 1},
    "ggev3?": {
        "ldvl": lambda call: call.n if call.jobvl == "V" else 1,
        "ldvr": lambda call: call.n if call.jobvr == "V" else 1,
    },
    "g[eg]bak|hsein|t[rg]evc|stein|ggqrf|ggglm": dict.fromkeys(["lda", "ldb", "ldh", "ldv", "ldz"], _n),
    "ggrqf|gglse|ggsv[dp]3?|tgsja": {"ldb": lambda call: call.p, "ldv": lambda call: call.p, "ldq": _n},
    "(or|un)m(lq|rq|rz|l2|r2)|gemlq": {"lda": lambda call: call.k},
    "(or|un)mbr": {"lda": lambda call: _of_the_side(call) if call.vect == "Q" else min(_of_the_side(call), call.k)},
    "(or|un)m(qr|ql|tr|hr|2r|2l)|gemqr": {"lda": _of_the_side},
    "gemqrt|tpmqrt|tprfb": {"lda": lambda call: call.k, "ldv": _unknown, "ldt": _unknown},
    "geqrt": {"ldt": _unknown},
    "geqrt[23]|tpqrt2": {"ldt": _n},
    "tpqrt|(or|un)hr_col|getsqrhrt|(or|un)gtsqr_row": {"ldt": lambda call: getattr(call, "nb", None)},
    "tpqrt2?": {"lda": _n},
    "larfb": {"ldv": lambda call: _of_the_side(call) if call.storev == "C" else call.k, "ldt": lambda call: call.k},
    "larft": {"ldv": lambda call: call.n if call.storev == "C" else call.k, "ldt": lambda call: call.k},
    "[sh]frk": {"lda": lambda call: call.n if call.trans == "N" else call.k},
    "t[rg]syl3?|lacrm": {"ldb": _n, "lde": _n},
    "laswp": {"lda": lambda call: call.k2},  # or the largest pivot, which is not read
    "langb|bbcsd|(or|un)(bdb|csd.*)": {"*": _unknown},
    ".*": {"*": _m_or_else_n},
}


def rows_of(operation: str, leading_dimension: str, args: Args) -> int | None:
    """Return the rows of the matrix that has this leading dimension, such as "lda", or None if that is unknown."""
    return _rule_for(operation, leading_dimension)(SimpleNamespace(**args))


@cache
def _rule_for(operation: str, name: str) -> _RowCount:
    applying = (rules for operations, rules in _ROWS.items() if re.fullmatch(operations, operation))
    return next(rule for rules in applying if (rule := rules.get(name) or rules.get("*")))
