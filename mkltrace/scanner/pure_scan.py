"""One chunk of lines to flat columns. Twin: scan.c."""

import re
from array import array
from functools import cache

from mkltrace.scanner.plain import MAX_PLAIN, read_mkl, read_onednn
from mkltrace.scanner.tags import read_rank

FOLLOWING = 2  # a wrapped line continues on at most this many more

# A colour code, part of a second call, or the END of a pair.
_NEEDS_GRAMMAR = re.compile(rb"(?s).{4,}?(?:\x1b|_VERBOSE|_verbose,)|.*?CNR:.*CNR:|MKL_VERBOSE END ")


def scan(
    chunk: bytes, keywords: tuple[bytes, ...], every_line: bool, /
) -> tuple[list[bytes], list[int | None], list[tuple[int, bytes]], int, tuple[bytes, ...]]:
    """Return the fields of a `Scan`, with the columns as bytes.

    A line is a call if its first keyword starts a plain form. Other lines are handed over if they
    hold a keyword, may continue one that does or one in the previous chunk, or all are asked for.
    """
    find_keyword = re.compile(b"|".join(map(re.escape, keywords))).search
    texts: dict[bytes, int] = {}
    ranks: dict[int | None, int] = {}

    @cache
    def id_of(text: bytes) -> int | None:
        return None if _NEEDS_GRAMMAR.match(text) else texts.setdefault(text, len(texts))

    @cache
    def rank_id(prefix: bytes) -> int:
        return ranks.setdefault(read_rank(prefix), len(ranks))

    other_lines = []
    rows: list[int] = []
    following = FOLLOWING
    for number, line in enumerate(chunk.removesuffix(b"\n").split(b"\n") if chunk else ()):
        if line[:12] == b"MKL_VERBOSE ":
            prefix, call, read = b"", line, read_mkl
        elif keyword := find_keyword(line):
            prefix, call = line[: keyword.start()], line[keyword.start() :]
            read = read_mkl if call.startswith(b"MKL_VERBOSE ") else read_onednn
        else:
            if following or every_line:
                other_lines.append((number, line))
                following -= following > 0
            continue
        if len(call) <= MAX_PLAIN and (plain := read(call)):
            text, time_ns, stamp_ns, rest = plain
            if not (rest and find_keyword(rest)) and (text_id := id_of(text)) is not None:
                rows += text_id, time_ns, number, rank_id(prefix), stamp_ns
                following = 0
                continue
        other_lines.append((number, line))
        following = FOLLOWING

    table = array("q", rows)
    ids, times, lines, rank_ids, stamps = (table[i::5] for i in range(5))
    if len(ranks) < 2:
        del rank_ids[:]
    if stamps.count(-1) == len(stamps):
        del stamps[:]
    columns = tuple(column.tobytes() for column in (ids, times, lines, rank_ids, stamps))
    return list(texts), list(ranks), other_lines, chunk.count(b"\n"), columns
