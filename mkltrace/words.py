"""Lists of words, which the command line and the Python API write alike."""

import re

_COMMA_OUTSIDE_BRACKETS = r",(?![^\[]*\])"  # gemm[half,float] is one name


def split_at_commas(text: str) -> list[str]:
    return [word.strip() for word in re.split(_COMMA_OUTSIDE_BRACKETS, text)]
