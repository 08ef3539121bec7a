"""Trace the tests' programs with another build of the tracer: python -m tests.tracer.other_builds BUILD...

address, thread   under those sanitizers; `address` includes undefined behaviour
aarch64           under qemu-user, with Debian's g++-aarch64-linux-gnu, and liblapack3, libstdc++6 and
                  libpython3.11 for arm64
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from tests.support import ROOT
from tests.tracer.guards import build_listing, check_guarded_run, guarded_command
from tests.tracer.support import PROGRAMS, counts, site

TRACER_FLAGS = ["-std=gnu11", "-g", "-O2", "-Wall", "-Wextra", "-Werror", "-Wno-missing-field-initializers"]
TRACER_FLAGS += [
    "-shared",
    "-fPIC",
    "-fvisibility=hidden",
    "-static-libgcc",
    "-Wl,-z,now,-z,nodelete,--wrap=_dl_find_object",
]
WITH_ANOTHER_TRACER = """
import sys
from mkltrace.cli import main
from mkltrace.tracer import preload
preload._built_path = lambda path=sys.argv.pop(1): path
main()
"""
PYTHON_LAUNCHER = "int Py_BytesMain(int, char **); int main(int c, char **v) { return Py_BytesMain(c, v); }"


class Build(NamedTuple):
    machine: str = "x86_64"
    flags: tuple[str, ...] = ()
    runtime: str | None = None  # which must be the first library of a process


BUILDS = {
    "address": Build(flags=("-fsanitize=address,undefined", "-fno-sanitize-recover=all"), runtime="libasan.so"),
    "thread": Build(flags=("-fsanitize=thread", "-Wno-tsan"), runtime="libtsan.so"),
    "aarch64": Build(machine="aarch64"),
}
# By scene of hazards.cpp.
CALLS = {
    "exceptions": 8,
    "errno": 5000,
    "threads": 100_000,
    "forks": 100_201,
    "reloads": 6,
    "markers": 601,
    "killed": 300_001,
    "shapes": 100_000,
}


class Bench:
    def __init__(self, build, folder):
        self.build, self.folder = build, folder
        self.libraries = Path(f"/usr/lib/{build.machine}-linux-gnu")
        sources = sorted((ROOT / "mkltrace/tracer/c").glob("*.c"))
        self.tracer = self.compile("_mkltrace_tracer.so", *TRACER_FLAGS, *sources)

    def compile(self, output, *arguments, compiler="gcc"):
        command = [f"{self.build.machine}-linux-gnu-{compiler}", *self.build.flags, *arguments]
        subprocess.run([*command, "-o", self.folder / output], cwd=PROGRAMS, check=True)
        return self.folder / output

    def program(self, source, *flags):
        blas = [self.libraries / "blas/libblas.so.3", self.libraries / "lapack/liblapack.so.3"]
        paths = [f"-Wl,-rpath,{file.parent},--disable-new-dtags" for file in blas]
        compiler = "g++" if source.endswith(".cpp") else "gcc"
        return self.compile(Path(source).stem, "-g", "-O1", source, *flags, *blas, *paths, compiler=compiler)

    def python(self):
        if self.build.machine == "x86_64":
            return sys.executable
        (self.folder / "python.c").write_text(PYTHON_LAUNCHER)
        return self.compile("python", self.folder / "python.c", self.libraries / "libpython3.11.so.1.0")

    def trace(self, *command, operands="auto", library=None):
        """Returns the profile and the program's output. A sanitizer's report is on stderr, where nothing else is."""
        tracer = [sys.executable, "-c", WITH_ANOTHER_TRACER, self.tracer]
        environment = os.environ | {"ASAN_OPTIONS": "detect_leaks=0", "TSAN_OPTIONS": "die_after_fork=0"}
        if self.build.runtime:
            runtime = subprocess.check_output(["gcc", f"-print-file-name={self.build.runtime}"], text=True)
            environment["LD_PRELOAD"] = runtime.strip()
        if self.build.machine != "x86_64":
            tracer = [sys.executable, "-m", "mkltrace"]
            command = [f"qemu-{self.build.machine}", "-E", f"LD_PRELOAD={self.tracer}", *command]
        options = ["run", "--trace", "blas", "--operands", operands, "-o", self.folder / "profile.json"]
        options += ["--library", library, "--"] if library else ["--"]
        done = subprocess.run(
            [*tracer, *options, *command], cwd=PROGRAMS, env=environment, capture_output=True, text=True
        )
        complaints = [
            line for line in done.stderr.splitlines() if not line.endswith("Killed; the result is incomplete")
        ]
        assert not complaints, done.stderr
        return json.loads((self.folder / "profile.json").read_text()), done.stdout


def check(bench):
    hazards, plugin = bench.program("hazards.cpp"), bench.program("plugin.c", "-shared", "-fPIC")
    for scene, calls in CALLS.items():
        profile, _ = bench.trace(hazards, scene, plugin)
        assert profile["calls"] == calls, (scene, profile["calls"])

    profile, _ = bench.trace(bench.program("products.c"))
    assert counts(profile, "site", "lda") == {
        (site("products.c", "norm"), None): 1000,
        (site("products.c", "gemm"), 62): 1,
    }
    assert sorted(counts(profile, "stack").values()) == [1, 250, 750]

    profile, output = bench.trace(bench.python(), "stacks.py", bench.libraries / "blas/libblas.so.3")
    depths = {str(size): len(profile["stacks"][index]) - 1 for size, index in counts(profile, "incx", "stack")}
    assert depths == {size: len(stack) for size, stack in json.loads(output).items()}

    if bench.build.machine == "x86_64":  # these need OpenBLAS and NumPy
        profile, output = bench.trace(bench.program("switched.c", "-lm"), "racing", library="openblas")
        assert (output, counts(profile, "library")) == ("88\n", {"openblas": 8})
        check_guarded_run(*bench.trace(*guarded_command(build_listing(bench.folder)), operands="all"))


if __name__ == "__main__":
    for name in sys.argv[1:]:
        with tempfile.TemporaryDirectory() as temporary:
            check(Bench(BUILDS[name], Path(temporary)))
        print(f"{name}: all calls counted, and no complaint")
