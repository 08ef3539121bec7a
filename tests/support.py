"""What the tests share: real logs, lines of the same form, and two ways to run the product."""

import fcntl
import json
import os
import pty
import struct
import subprocess
import sys
import termios
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest
import zstandard

from mkltrace.analysis.stats import Stats
from mkltrace.commands.ingest import ingest_sources
from mkltrace.files.sources import Hooks, Source
from mkltrace.model.options import IngestOptions
from mkltrace.reports.report import Report
from mkltrace.reports.tables import TableOptions
from mkltrace.storage import save
from tests.forks import Forks

ROOT = Path(__file__).parent.parent
LOGS = ROOT / "fixtures" / "logs"
FORMATS = ROOT / "fixtures" / "formats"
EXPECTED = json.loads((ROOT / "fixtures" / "logs.json").read_text())
# Two runs of one program, with three changes between them: see fixtures/README.md.
LOG_A = LOGS / "mkl2025-regression-a.log.zst"
LOG_B = LOGS / "mkl2025-regression-b.log.zst"
TORCH = LOGS / "mkl2024-onednn3.12-torch.log"

COMMAND = [sys.executable, "-m", "mkltrace"]
IN_CI = bool(os.environ.get("MKLTRACE_CI"))
ALL_VIEWS = ["summary", "name", "args", "raw", "tree", "hist"]

POINTER = "0x7ffd12ab34c0"
STATE = "CNR:OFF Dyn:1 FastMM:1 TID:0  NThr:2"
BANNER = (
    "MKL_VERBOSE oneMKL 2025 Update 3 Product build 20251007 for Intel(R) 64 architecture Intel(R) Advanced Vector "
    "Extensions 2 (Intel(R) AVX2) enabled processors, Lnx 2.60GHz lp64 intel_thread\n"
)
ONEDNN_TENSORS = "src:f32::blocked:ab::f0 wei:f32::blocked:ab::f0"

# Idle threads of OpenBLAS and of Intel's OpenMP spin for 0.1 s or more, in each of the many programs that we start.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
os.environ.setdefault("KMP_BLOCKTIME", "0")
_FORKS = Forks("mkltrace")


def line(call, time="5.00us", state=STATE):
    """A call as MKL prints it; each @ is a pointer."""
    return f"MKL_VERBOSE {call.replace('@', POINTER)} {time} {state}\n"


def gemm(m=8, n=None, k=None, time="5.00us", name="DGEMM", state=STATE):
    n, k = n or m, k or m
    return line(f"{name}(N,N,{m},{n},{k},@,@,{m},@,{k},@,@,{m})", time, state)


def dot(n=4, time="5.00us", state=STATE):
    return line(f"DDOT({n},@,1,@,1)", time, state)


def primitive(name, problem, time="0.5", operation="exec", implementation="jit:avx2"):
    """A line of oneDNN 3."""
    fields = f"cpu,{name},{implementation},undef,{ONEDNN_TENSORS},,,{problem}"
    return f"onednn_verbose,v1,primitive,{operation},{fields},{time}\n"


def begin(name):
    return f"MKLTRACE_BEGIN {name}\n"


def end(name=""):
    return f"MKLTRACE_END {name}\n"


def in_blocks(log, size):
    return [log[start : start + size] for start in range(0, len(log), size)]


def ingest(*blocks, name="app.log", **options):
    """The profile of a log that arrives in these blocks."""
    data = [block.encode() if isinstance(block, str) else block for block in blocks]
    return ingest_sources([Source(name, data)], IngestOptions(**options), Hooks())


def stats_of(*blocks):
    return Stats(ingest(*blocks))


def report_of(profile, views=ALL_VIEWS, wall_ns=None, **options):
    return Report(profile, views, TableOptions(**options), wall_ns).document()


def counts(profile):
    totals = Counter()
    for tally in profile.tallies:
        totals[tally.shape.name] += tally.calls
    return dict(totals)


def only_call(*blocks):
    profile = ingest(*blocks)
    assert (profile.total.calls, profile.damaged) == (1, 0)
    return profile.tallies[0]


def saved(profile):
    return "".join(save.profile_json(profile))


def mkltrace(*arguments, stdin="", env=None, cwd=None, **settings):
    data = stdin.encode() if isinstance(stdin, str) else stdin
    environment = {key: value for key, value in os.environ.items() if key != "MKL_VERBOSE"} | (env or {})
    done = _FORKS.run(arguments, input=data, env=environment, cwd=cwd, timeout=60, **settings)
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    assert "Traceback" not in done.stderr
    assert "mkltrace: unexpected" not in done.stderr
    return done


def as_json(*arguments, **settings):
    return json.loads(mkltrace(*arguments, "--format", "json", **settings).stdout)


def on_terminal(*arguments, streams=("stdin", "stdout", "stderr"), env=None):
    """What a terminal shows that has these streams of the product."""
    our_end, its_end = pty.openpty()
    fcntl.ioctl(its_end, termios.TIOCSWINSZ, struct.pack("4H", 24, 100, 0, 0))
    connections = {name: its_end if name in streams else subprocess.DEVNULL for name in ("stdin", "stdout", "stderr")}
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **(env or {})}
    shown = b""
    with subprocess.Popen([*COMMAND, *map(str, arguments)], env=environment, **connections):
        os.close(its_end)
        with suppress(OSError):  # how a pseudo-terminal ends
            while data := os.read(our_end, 4096):
                shown += data
    os.close(our_end)
    return shown.decode()


def unpacked(path):
    with zstandard.open(path) if path.suffix == ".zst" else path.open("rb") as file:
        return file.read()


def need(available, what):
    """Skip on a user's machine, but never in CI."""
    if not available:
        (pytest.fail if IN_CI else pytest.skip)(f"{what} is not installed")
    return available
