"""Made-up logs for the property tests and the fuzzer."""

from typing import NamedTuple

from hypothesis import strategies as st

from mkltrace.logs.other_lines import KEYWORDS
from tests.support import BANNER, LOGS, begin, dot, end, gemm, line


class Adds(NamedTuple):
    """What a piece adds to a profile."""

    calls: int = 0
    banners: int = 0
    damaged: int = 0


CUBLAS_RECORD = """\
I! cuBLAS (v1.0) function int cublasX(int) called:
i!  n: type=int; val=1
i!Process=1; Thread=1; GPU=0
"""
PIECES = {
    gemm(9, time="3.10ms"): Adds(calls=1),
    "[1] " + dot(): Adds(calls=1),
    "busy " + dot(time="37ns").rstrip() + dot(): Adds(calls=2),
    line("DLACPY(\n,2,2,@,2,@,2)"): Adds(calls=1),
    "MKL_VERBOSE BEGIN mkl_sparse_order(A:[null])\n" + line("END mkl_sparse_order()"): Adds(calls=1),
    "dnnl_verbose,exec,cpu,sum,jit,undef,src_f32::blocked:a:f0,,,16,0.5\n": Adds(calls=1),
    CUBLAS_RECORD: Adds(calls=1),
    BANNER: Adds(banners=1),
    BANNER.replace(" lp64", "\n lp64"): Adds(banners=1),
    gemm()[:40] + "\n": Adds(damaged=1),
    gemm().replace(",8)", ",?!)"): Adds(damaged=1),
    begin("solve"): Adds(),
    end("solve"): Adds(),
    "iteration 7\n": Adds(),
    "\n": Adds(),
}
pieces = st.lists(st.sampled_from(list(PIECES)), max_size=25)

# What the grammars look for, to be put in the wrong places.
FRAGMENTS = [
    *KEYWORDS,
    *rb"0x ( ) , . : - \n 0 9 f [3] [1,2]<stdout>: FFT( ,desc: END v1, s us ms ns e-05 000001D2A3B4C5D6".split(),
    *(b") ", b" ", b"\n", b"\r", b"\0", b"\x1b[0m", b"\xff", b" 7: ", b'<stdout rank="4">'),
    *rb"GPU0 host: device: mode: nan N/A 1.5 e-03 BEGIN @12 monotonic_ns= alpha: mat_id: dims: i! =POINTER Z".split(),
    *(b"9" * 13, b"9" * 19, b"x" * 4000),
]


def _real_lines():
    """Up to eight of each routine, so that the common ones do not drown the rest."""
    by_start = {}
    for path in sorted(LOGS.glob("*.log")):
        for text in path.read_bytes().splitlines(keepends=True):
            by_start.setdefault(text[:20], []).append(text)
    chosen = []
    for lines in by_start.values():
        chosen += lines[:: len(lines) // 8 + 1]
    return chosen


GPU_CALL = "oneapi::mkl::blas::column_major::axpy[float](@,40,-1.25e-03,@,1,@,1)"
SPARSE_BEGIN = "BEGIN mkl_sparse_d_mv(op:N,alpha:-1.5,A:[fmt:csr,dims:0x40,mat_id:12],x:0x55d0c8e1f2a0,beta:0)"
RARE_FORMS = [
    line(GPU_CALL, "mode:standard host:9.00ms device:2.00us", "GPU0"),
    line(GPU_CALL, "host:9.00ms device:N/A", "GPU1"),
    line(GPU_CALL, "0.00s", "GPU0"),
    f"MKL_VERBOSE {SPARSE_BEGIN}\n" + line("END mkl_sparse_d_mv()"),
    CUBLAS_RECORD,
    CUBLAS_RECORD.replace("1\ni!P", "POINTER (IN HEX:0x0x5a00)\ni! Time: 2026-01-01T00:00:07 elapsed\ni!P"),
    line("DDOT(4,@,1,@,1)")[:-12] + line("DNRM2(3,@,1)"),
    line(GPU_CALL, "0.00s", "GPU0").rstrip() + line("FFT(dcfi30:1:1,desc:@)"),
    begin("solve"),
    end("solve monotonic_ns=1440210356218"),
    "MKLTRACE_BEGIN@4242 fock build\n",
    line("DDOT(4,000001D2A3B4C5D6,1,00007FF6A1B2C3D4,1)"),
]
PREFIXES = [
    b"[3] ",
    b"[12] ",
    b"[1,0]<stdout>: ",
    b"2026-12-25T01:56:43.12Z ",
    b"01:56:44.5 17: ",
    b'{"log":"',
    b"echo ",
]
REAL_LINES = _real_lines()


def mutated(text, chance):
    text = bytearray(text)
    for _ in range(chance.choice((0, 1, 1, 2, 4))):
        position = chance.randrange(len(text) + 1)
        end_of_another_line = chance.choice(REAL_LINES)[chance.randrange(60) :]
        hex_digit = b"%x" % (position % 16)
        inserted = chance.choice((b"", chance.choice(FRAGMENTS), end_of_another_line, hex_digit))
        removed = chance.choice((0, 0, 1, 1, len(inserted), chance.randrange(200)))
        text[position : position + removed] = inserted
    return bytes(text)


def _original(chance):
    text = chance.choice(RARE_FORMS).encode() if chance.random() < 0.3 else chance.choice(REAL_LINES)
    prefix = chance.choice(PREFIXES) if chance.random() < 0.3 else b""
    return b"".join(prefix + each for each in text.splitlines(keepends=True))


def mutated_log(chance):
    """Each line several times over, so that the scanner's patterns are put to work."""
    originals = [mutated(_original(chance), chance) for _ in range(chance.randint(1, 5))]
    chosen = chance.choices(originals, k=chance.randint(1, 30))
    log = b"".join(text if chance.random() < 0.4 else mutated(text, chance) for text in chosen)
    if chance.random() < 0.03:  # so large that pieces of it are scanned in place
        log = b"".join(chance.choices([log, b"x" * chance.randrange(30_000)], k=chance.randint(2, 12)))
    is_cut = chance.random() < 0.5
    return log[: chance.randrange(len(log) + 1)] if is_cut else log
