"""One chunk of lines to flat columns. Twin: scan.c."""

import re
from array import array
from functools import cache

from mkltrace.scanner.plain import MAX_PLAIN, read_ending, read_mkl, read_onednn, without_addresses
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
    # Twin of repeat.h: lines that differ only in addresses and time have one text and one rank.
    recent: dict[tuple[bytes, bytes], tuple[int, int]] = {}
    lines = chunk.removesuffix(b"\n").split(b"\n") if chunk else []
    for number, (line, bare) in enumerate(zip(lines, without_addresses(chunk).split(b"\n"))):
        head, _, after = bare.partition(b") ")
        ending = read_ending(after) if len(line) <= MAX_PLAIN else None  # its cache must not hold huge lines
        if ending and (known := recent.get((head, ending[1]))):
            rows += known[0], ending[0], number, known[1], -1
            following = 0
            continue
        if keyword := find_keyword(line):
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
                if ending and read is read_mkl and _is_repeatable(prefix, call, after):
                    recent[head, ending[1]] = text_id, rank_id(prefix)
                following = 0
                continue
        other_lines.append((number, line))
        following = FOLLOWING

    table = array("q", rows)
    ids, times, numbers, rank_ids, stamps = (table[i::5] for i in range(5))
    if len(ranks) < 2:
        del rank_ids[:]
    if stamps.count(-1) == len(stamps):
        del stamps[:]
    columns = tuple(column.tobytes() for column in (ids, times, numbers, rank_ids, stamps))
    return list(texts), list(ranks), other_lines, chunk.count(b"\n"), columns


def _is_repeatable(prefix: bytes, call: bytes, after: bytes) -> bool:
    """Whether addresses were dropped only from the call's arguments, and its time is the one that was read."""
    return b"x" not in prefix + after and b") " not in prefix and not call.startswith(b"MKL_VERBOSE FFT(")
