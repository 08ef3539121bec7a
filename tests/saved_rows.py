"""The rows of saved profiles, sound and mutated, for the C reader and its twin."""

import ctypes
from functools import cache

from mkltrace.storage.layout import parse_lazily
from mkltrace.storage.parts import twin
from tests.support import LOGS, TORCH, dot, gemm, ingest, saved, unpacked

_INSERTS = [b"0", b"1", b"9" * 12, b"9" * 19, b"null", b"-", b".5", b" ", b",", b"\n", b"\\", b"\xff", b'"calls": ']
_INSERTS += [b'"', b"{", b"}", b"[", b"]", b"[]", b"], [", b"[2047, 0], ", b"[2048, 0], ", b"[1, 0], " * 2047]


@cache
def sound_profiles():
    """With several parts to a shape, untimed calls, lists and strings as arguments, and squares past 64 bits."""
    names = "mkl2026-scalapack-impi-tagged.log", "mkl2026-fft.log", "mkl2026-sparse-rng.log", "mkl2019-fft-repeat.log"
    logs = [unpacked(path) for path in (TORCH, *(LOGS / name for name in names))]
    logs.append(gemm(time="9000.00s") * 3 + dot() + dot(time="7.00us"))
    return [saved(ingest(log)).encode() for log in logs]


@cache
def _sound_rows():
    texts = (bytes(parse_lazily(profile, "shapes")["shapes"].text) for profile in sound_profiles())
    return [text.split(b",\n") for text in texts]


def mutated_rows(chance):
    rows = b",\n".join(chance.choices(chance.choice(_sound_rows()), k=chance.randint(1, 2)))
    for _ in range(chance.choice((0, 1, 1, 2))):
        start = chance.randrange(len(rows) + 1)
        end = start + chance.choice((0, 0, 1, 1, 5, len(rows)))
        rows = rows[:start] + chance.choice([b"", *_INSERTS]) + rows[end:]
    return rows


def compare_readers(native, rows):
    def read(reader):
        exact = (ctypes.c_char * len(rows)).from_buffer_copy(rows)  # with no byte to spare after it
        try:
            return reader.read_parts(memoryview(exact).cast("B"), bytes, bytes, tuple)
        except ValueError:
            return None

    in_c, in_python = read(native), read(twin)
    assert not rows or in_c == in_python, rows
    assert not (rows and in_c) or list(map(hash, in_c)) == list(map(hash, in_python))
