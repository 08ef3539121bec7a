"""Build the programs in `programs/`, link them to a real BLAS, and trace them."""

import json
import os
import platform
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

from tests.support import mkltrace, need

PROGRAMS = Path(__file__).parent / "programs"
_DEBIAN = Path("/usr/lib", f"{platform.machine()}-linux-gnu")
_VENV = Path(sys.prefix, "lib")
_COMPILERS = {".c": "gcc", ".cpp": "g++", ".f90": "gfortran"}

# The files to link, as Debian and pip install them.
_LIBRARIES = {
    "openblas": [_DEBIAN / "openblas-pthread/libblas.so.3", _DEBIAN / "openblas-pthread/liblapack.so.3"],
    "blis": [_DEBIAN / "blis-openmp/libblas.so.3", _DEBIAN / "lapack/liblapack.so.3"],
    "openblas-openmp": [_DEBIAN / "openblas-openmp/libopenblas.so.0"],
    "openblas-whole": [_DEBIAN / "openblas-pthread/libopenblas.so.0"],
    "blis-whole": [_DEBIAN / "blis-openmp/libblis.so.4"],
    "reference": [_DEBIAN / "blas/libblas.so.3", _DEBIAN / "lapack/liblapack.so.3"],
    "lapacke": [_DEBIAN / "liblapacke.so.3"],
    "fftw": [_DEBIAN / "libfftw3.so.3", _DEBIAN / "libfftw3f.so.3"],
    "mkl": [_VENV / "libmkl_rt.so.*"],
    "mkl-gfortran": [_VENV / f"libmkl_{part}.so.*" for part in ("gf_lp64", "sequential", "core")],
    "mkl-ilp64": [_VENV / f"libmkl_{part}.so.*" for part in ("gf_ilp64", "sequential", "core")],
}


def files_of(library):
    return [need(next(path.parent.glob(path.name), None), f"{path}") for path in _LIBRARIES[library]]


def target(library):
    """The file to give to --library."""
    return library if isinstance(library, Path) else files_of(library)[0]


def build(folder, source, library, *flags, output="app"):
    """In that folder, so that sites are relative to it."""
    compiler = _COMPILERS[Path(source).suffix]
    need(shutil.which(compiler), compiler)
    if not (folder / source).exists():
        shutil.copy(PROGRAMS / source, folder)
    files = files_of(library) if library else []
    paths = [f"-Wl,-rpath,{file.parent}" for file in files]
    linking = ["-Wl,--no-as-needed,--disable-new-dtags", *files, *paths, "-lm", "-ldl", "-pthread"]
    subprocess.run([compiler, "-g", "-O1", source, *flags, *linking, "-o", output], cwd=folder, check=True)
    return folder / output


def build_text(folder, text, library, *flags, output="app"):
    """From a source in C, whose file is named after the output."""
    source = f"{Path(output).stem}.c"
    (folder / source).write_text(text)
    return build(folder, source, library, *flags, output=output)


def build_library(folder, name, text, *flags, library=None):
    return build_text(folder, text, library, "-shared", "-fPIC", *flags, output=name)


class Traced:
    def __init__(self, folder, *command, options=(), trace="blas", env=None):
        self.path = folder / "profile.json"
        arguments = ["run", *(["--trace", trace] if trace else []), "-o", self.path, *options, "--", *command]
        done = mkltrace(*arguments, cwd=folder, env=env)
        self.stdout, self.stderr, self.exit_code = done.stdout, done.stderr, done.returncode
        self.profile = json.loads(self.path.read_text())

    def counts(self, *fields):
        return counts(self.profile, *fields)

    def stacks_of(self, name):
        indexes = counts(self.profile, "name", "stack")
        return {tuple(self.profile["stacks"][index]): calls for (each, index), calls in indexes.items() if each == name}


def counts(profile, *fields):
    """A field is a key of a part or of its shape, or an argument. `shape` is the name with all arguments."""
    totals = Counter()
    for shape in profile["shapes"]:
        described = " ".join([shape["name"], *(f"{name}={value}" for name, value in shape["args"].items())])
        for part in (whole | piece for whole in shape["parts"] for piece in whole.get("pieces", [whole])):
            row = {**shape["args"], **shape, **part, "shape": described}
            key = tuple(row.get(field) for field in fields)
            totals[key if len(fields) > 1 else key[0]] += part["calls"]
    return dict(totals)


def site(source, mark):
    lines = (PROGRAMS / source).read_text().splitlines()
    (number,) = [number for number, line in enumerate(lines, 1) if f"site: {mark}" in line]
    return f"{source}:{number}"


def with_mkl_log(path):
    return {"MKL_VERBOSE": "1", "MKL_VERBOSE_OUTPUT_FILE": os.fspath(path)}
