"""Every command in every format, against the files in `expected/`.

After a change that is meant, refresh them and review the difference: pytest tests/golden --update-golden
"""

import re
import shlex
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.support import LOGS, ROOT, mkltrace

HERE = Path(__file__).parent
EXPECTED = HERE / "expected"

A = "logs/mkl2025-regression-a.log.zst"
B = "logs/mkl2025-regression-b.log.zst"
RERUN = "logs/mkl2025-regression-a-rerun.log.zst"
PATHOLOGIES = "logs/mkl2025-pathologies.log.zst"
RANKS = "logs/mkl2025-scalapack-impi-tagged.log"
TORCH = "logs/mkl2024-onednn3.12-torch.log"
TORN = "logs/mkl2025-impi-torn.log"
SOLVERS = " ".join(f"logs/mkl2026-dftbplus-{name}.log.zst" for name in ("qr", "dc", "dc-2threads"))
MIXED = "mixed.log"
SITES = "sites.json"

CASES = {
    "help": "--help",
    "report-help": "report --help",
    "report-table": B,
    "report-markdown": f"{B} -n 3 --format markdown",
    "report-csv": f"{B} -n 3 --format csv",
    "report-tsv": f"{B} -n 3 --format tsv",
    "report-json": f"{MIXED} --format json",
    "report-html": f"{A} {RANKS} {MIXED} -n 3 --view summary,name,args,raw,tree,hist --format html",
    "report-every-library": f"{MIXED} -n 0",
    "report-tree": f"{TORCH} --view tree",
    "report-hist": f"{A} --view hist -n 2",
    "report-by-rank": f"{RANKS} --by rank,name",
    "report-by-arguments": f"{B} --by precision,m,n,k --total-time 1s",
    "report-columns": f"{A} --view args --sort p99 --columns calls,cumulative,stddev,min,p99,flops,covered,gbs",
    "report-sites": f"{SITES} -n 2",
    "report-by-site": f"{SITES} --by function,site --view tree",
    "report-no-sites": f"{A} --by site",
    "report-phases": f"{PATHOLOGIES} --phase '^#(.*)' --by phase",
    "report-selection": f"{TORCH} --only 'conv*,?gemm,typo' --exclude sgemm --region features",
    "report-window": f"{A} --warmup 1 --skip 2 --max-calls 300 --max-time 1s --min-time 6us",
    "report-max-shapes": f"{A} --max-shapes 3 --view args",
    "report-passthrough": f"{MIXED} --passthrough --view summary",
    "report-fft": "logs/mkl2026-fft.log logs/mkl2019-fft-repeat.log -n 5",
    "report-lapack": "logs/mkl2018-lapack.log logs/mkl2026-lapack.log --view summary,args -n 0 --sort name",
    "report-extensions": "logs/mkl2026-ext.log logs/mkl2026-sparse-rng.log --view args -n 0 --sort name",
    "report-torn": f"{TORN} --strict --view summary",
    "report-saved-profile": "formats/profile-1.json -n 3",
    "report-saved-baseline": "formats/baseline-1.json -n 3",
    "report-missing-file": f"{A} gone.log --view summary",
    "report-no-calls": "logs.json",
    "report-wrong-extension": f"{A} -o report.xml",
    "advise-help": "advise --help",
    "advise-table": f"advise {PATHOLOGIES}",
    "advise-markdown": f"advise {PATHOLOGIES} --format markdown",
    "advise-csv": "advise logs/mkl2025-numpy-fft.log.zst --format csv",
    "advise-tsv": "advise logs/mkl2024-torch-contended.log.zst --format tsv",
    "advise-json": f"advise {PATHOLOGIES} --format json",
    "advise-nothing": f"advise {A} --exclude ddot",
    "advise-sites": f"advise {SITES}",
    "advise-sites-json": f"advise {SITES} --format json",
    "baseline-help": "baseline --help",
    "baseline-json": f"baseline {MIXED}",
    "baseline-filtered": f"baseline {A} --exclude ddot --warmup 1",
    "baseline-nothing-left": f"baseline {A} --only typo",
    "baseline-by-site": f"baseline {SITES} --by site,function",
    "diff-help": "diff --help",
    "diff-table": f"diff {A} {B}",
    "diff-markdown": f"diff {A} {B} -n 2 --format markdown",
    "diff-csv": f"diff {A} {B} --format csv",
    "diff-tsv": f"diff {A} {B} --format tsv",
    "diff-json": f"diff {A} {B} --format json",
    "diff-junit": f"diff {A} {B} --max-slowdown 50% --format junit",
    "diff-html": f"diff {A} {B} --format html",
    "diff-passes": f"diff formats/baseline-1.json {RERUN}",
    "diff-filtered": f"diff formats/baseline-1.json {B} --exclude ddot,i* --min-time 1us",
    "diff-tolerance": f"diff {A} {B} --by name --fail-on increase --tolerance 2% --tolerance 10",
    "diff-by-region": f"diff {TORCH} {MIXED} --by name,region",
    "diff-slowdown": f"diff {A} logs/mkl2025-regression-a-contended.log.zst --max-slowdown 50% --slowdown-floor 1ms",
    "diff-incomplete": f"diff {TORN} {TORN} --strict",
    "diff-series": f"diff {SOLVERS}",
    "diff-series-csv": f"diff {SOLVERS} --only ds* --format csv",
    "diff-series-json": f"diff {SOLVERS} --only dsyg* --by name --format json",
    "diff-series-junit": f"diff {A} {RERUN} {B} --only dpotrf --format junit",
    "diff-series-html": f"diff {SOLVERS} -n 1 --format html",
    "diff-series-baseline-csv": f"diff formats/baseline-1.json {A} {B} --format csv",
    "diff-no-sites": f"diff {A} {SITES} --by name,site -n 3",
    "replay-help": "replay --help",
    "replay-baseline": "replay formats/baseline-1.json",
    "replay-nothing-left": f"replay {A} --only typo",
    "replay-wrong-threads": f"replay {A} --threads 1,0",
    "tune-help": "tune --help",
    "tune-no-program": "tune -- ./gone",
    "tune-no-library": "tune --library gone.so -- true",
    "tune-failing-program": "tune -- sh -c 'echo no input >&2; exit 3'",
    "export-help": "export --help",
    "export-csv": f"export {MIXED}",
    "export-jsonl": f"export {MIXED} --format jsonl --skip 1",
    "export-chrome": f"export {MIXED} {TORCH} --format chrome --max-calls 30",
    "export-sqlite": f"export {MIXED} -o calls.db",
    "export-saved-profile": "export formats/profile-1.json",
    "export-folded": f"export {SITES} {MIXED} --format folded",
    "run-help": "run --help",
    "run-table": f"run --view name,args -- sh -c 'cat {MIXED}; exit 3'",
    "run-markdown": f"run --view name --format markdown -- cat {MIXED}",
    "run-csv": f"run --view name --format csv -- cat {MIXED}",
    "run-tsv": f"run --view name --format tsv -- cat {MIXED}",
    "run-json": f"run --trace mkl --only ddot --format json -- cat {MIXED}",  # samples would differ each time
    "run-html": f"run --trace mkl --only ddot --view name --format html -- cat {MIXED}",
    "run-no-calls": "run -- echo hello",
    "run-no-program": "run -- ./gone",
}
# With these, no figure in the tables depends on how long the program ran.
FIXED_WALL_TIME = ["--total-time", "1000s"]

# What `run` measures differs each time.
MEASURED = [
    r"(?<=Wall time ).*?(?=, exit code)",
    r'(?<="wall_ns": ).*(?=\})',
    r'<figure id="memory".*?</figure>',
    r',\{"id":"memory".*?\]\]\}\]\}',
]
# These are the same in every page, and tests/render/html runs them.
PAGE_ASSETS = r'(?s)(?<=<style>).*?(?=</style>)|(?<=<script type="module">).*?(?=</script>)|(?<=sha256-)[\w+/=]+'


@pytest.fixture
def folder(tmp_path):
    """A working folder in which the inputs have short names."""
    for name in LOGS.name, "formats", "logs.json", MIXED, SITES:
        (tmp_path / name).symlink_to(ROOT / "fixtures" / name)
    return tmp_path


def without_measurements(text):
    for pattern in MEASURED:
        text = re.sub(pattern, "", text)
    return text


def dump(database):
    with closing(sqlite3.connect(database)) as connection:
        return "".join(f"{statement}\n" for statement in connection.iterdump())


def outputs_of(command, folder):
    arguments = shlex.split(command)
    if arguments[0] == "run":
        arguments[1:1] = FIXED_WALL_TIME
    done = mkltrace(*arguments, cwd=folder, env={"COLUMNS": "100"})
    outputs = {"stdout": done.stdout, "stderr": without_measurements(done.stderr), "exit": f"{done.returncode}\n"}
    if (folder / "calls.db").exists():
        outputs["sql"] = dump(folder / "calls.db")
    return {stream: re.sub(PAGE_ASSETS, "", text) for stream, text in outputs.items() if text}


def stored_outputs(name):
    """A stream that is empty has no file."""
    return {path.suffix[1:]: path.read_bytes().decode() for path in EXPECTED.glob(f"{name}.*")}


def store(name, outputs):
    for path in EXPECTED.glob(f"{name}.*"):
        path.unlink()
    for stream, text in outputs.items():
        (EXPECTED / f"{name}.{stream}").write_bytes(text.encode())


@pytest.mark.parametrize("name", CASES)
def test_the_output_is_as_recorded(name, folder, request):
    outputs = outputs_of(CASES[name], folder)
    if request.config.getoption("--update-golden"):
        store(name, outputs)
    assert outputs == stored_outputs(name)


def test_no_file_has_outlived_its_case():
    assert {path.stem for path in EXPECTED.iterdir()} == set(CASES)
