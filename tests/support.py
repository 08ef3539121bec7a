"""What the tests share: real logs, lines of the same form, and two ways to run the product."""

import io
import json
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path
from threading import Event

from mkltrace.analysis.study import Study
from mkltrace.pipeline.inputs import Source
from mkltrace.pipeline.options import Controls, Options
from mkltrace.pipeline.single_pass import read_sources
from mkltrace.storage.save import json_lines, profile_document

ROOT = Path(__file__).parent.parent
LOGS = ROOT / "fixtures" / "logs"
EXPECTED = json.loads((ROOT / "fixtures" / "logs.json").read_text())
A, B = LOGS / "mkl2025-regression-a.log.zst", LOGS / "mkl2025-regression-b.log.zst"
TORCH = LOGS / "mkl2024-onednn3.12-torch.log"
COMMAND = [sys.executable, "-m", "mkltrace"]
IN_CI = bool(os.environ.get("MKLTRACE_CI"))

P = "0x7ffd12ab34c0"
STATE = "CNR:OFF Dyn:1 FastMM:1 TID:0  NThr:2"
BANNER = (
    "MKL_VERBOSE oneMKL 2025 Update 3 Product build 20251007 for Intel(R) 64 architecture Intel(R) Advanced Vector "
    "Extensions 2 (Intel(R) AVX2) enabled processors, Lnx 2.60GHz lp64 intel_thread\n"
)


def line(call, time="5.00us", state=STATE):
    """A call as MKL prints it; each @ is a pointer."""
    return f"MKL_VERBOSE {call.replace('@', P)} {time} {state}\n"


def gemm(m=8, n=None, k=None, time="5.00us", name="DGEMM", state=STATE):
    n, k = n or m, k or m
    return line(f"{name}(N,N,{m},{n},{k},@,@,{m},@,{k},@,@,{m})", time, state)


def dot(n=4, time="5.00us", state=STATE):
    return line(f"DDOT({n},@,1,@,1)", time, state)


def read(*blocks, name="app.log", **options):
    data = [block.encode() if isinstance(block, str) else block for block in blocks]
    return read_sources([Source(name, data)], Options(**options), Controls(Event()))


def study(*blocks, **options):
    return Study(read(*blocks, **options))


def counts(profile):
    totals = Counter()
    for tally in profile.tallies:
        totals[tally.shape.name] += tally.calls
    return dict(totals)


def only_call(*blocks):
    profile = read(*blocks)
    assert (profile.total.calls, profile.damaged) == (1, 0)
    return profile.tallies[0]


def saved(profile):
    return "".join(json_lines(profile_document(profile)))


def mkltrace(*arguments, stdin="", env=None, **settings):
    data = stdin.encode() if isinstance(stdin, str) else stdin
    environment = {key: value for key, value in os.environ.items() if key != "MKL_VERBOSE"} | (env or {})
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)], input=data, capture_output=True, env=environment, timeout=60, **settings
    )
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    assert "Traceback" not in done.stderr
    return done


def as_json(*arguments, **settings):
    return json.loads(mkltrace(*arguments, "--format", "json", **settings).stdout)


def unpacked(path):
    import zstandard

    data = path.read_bytes()
    return zstandard.ZstdDecompressor().stream_reader(io.BytesIO(data)).read() if path.suffix == ".zst" else data


def need(available, what):
    """Skip on a user's machine, but never in CI."""
    import pytest

    if not available:
        (pytest.fail if IN_CI else pytest.skip)(f"{what} is not installed")
    return available
