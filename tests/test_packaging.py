"""What pip builds and installs. `.ci/install` tries the real release wheel, and an install by a git URL."""

import os
import platform
import shutil
import subprocess
import sys
import zipfile

import pytest

from tests.support import LOG_A, ROOT, dot, need

BINARIES = {"arrays/_native", "logs/scanner/_native", "measure/_loop", "tracer/_mkltrace_tracer"}
REMEDY = "in a clone of mkltrace, `pip install -v .` builds it"
FAKE_COMPILER = """#!/bin/sh
case "$*" in *"$FAILS_ON"*) exit 1;; esac
while [ "$1" != -o ]; do shift; done
: > "$2"
"""
HOOK = "import sys; from setuptools import build_meta; print(getattr(build_meta, sys.argv[1])(*sys.argv[2:]))"


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    need(platform.libc_ver()[0] == "glibc", "glibc")
    folder = tmp_path_factory.mktemp("source")
    shutil.copytree(ROOT / "mkltrace", folder / "mkltrace", ignore=shutil.ignore_patterns("*.so", "__pycache__"))
    for name in "pyproject.toml", "setup.py", "MANIFEST.in", "README.md":
        shutil.copy(ROOT / name, folder)
    return folder


@pytest.fixture
def fake_zig(tmp_path):
    """The variables for a package whose compiler writes empty files, and fails if an argument contains FAILS_ON."""
    (tmp_path / "ziglang").mkdir()
    (tmp_path / "ziglang/__init__.py").touch()
    (tmp_path / "ziglang/zig").write_text(FAKE_COMPILER)
    (tmp_path / "ziglang/zig").chmod(0o755)
    return {"PYTHONPATH": str(tmp_path), "FAILS_ON": "nothing.c"}


def call_backend(source, *arguments, **variables):
    shutil.rmtree(source / "build", ignore_errors=True)
    environment = os.environ | {"MKLTRACE_PURE": "0"} | variables
    command = [sys.executable, "-c", HOOK, *arguments]
    return subprocess.run(command, cwd=source, env=environment, capture_output=True, text=True)


def binaries_in(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return {name.removeprefix("mkltrace/").partition(".")[0] for name in archive.namelist() if name.endswith(".so")}


@pytest.mark.parametrize(("compiler", "needs"), [("false", "['ziglang=="), ("true", "[]")])
def test_a_compiler_is_fetched_only_where_none_works(source, compiler, needs):
    done = call_backend(source, "get_requires_for_build_wheel", CC=compiler)
    assert done.stdout.splitlines()[-1].startswith(needs)


def test_a_release_fails_if_one_file_does_not_compile(source, fake_zig, tmp_path):
    done = call_backend(source, "build_wheel", tmp_path, **fake_zig | {"MKLTRACE_RELEASE": "1", "FAILS_ON": "hooks.c"})
    assert (done.returncode, "hooks.c" in done.stderr, list(tmp_path.glob("*.whl"))) == (1, True, [])


def test_any_other_build_keeps_the_binaries_that_it_can_make(source, fake_zig, tmp_path):
    call_backend(source, "build_wheel", tmp_path, **fake_zig | {"CC": "false", "FAILS_ON": "window.c"})
    [wheel] = tmp_path.glob("*-linux_*.whl")
    assert binaries_in(wheel) == BINARIES - {"logs/scanner/_native"}


@pytest.fixture(scope="module")
def pure_wheel(source, tmp_path_factory):
    """What is built with no compiler at all, as where pip may fetch none."""
    folder = tmp_path_factory.mktemp("pure")
    call_backend(source, "build_wheel", folder, CC="false")
    [wheel] = folder.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder / "site")
    return wheel


@pytest.fixture
def installed(pure_wheel, tmp_path):
    def run(*arguments):
        path = [str(pure_wheel.parent / "site"), *(entry for entry in sys.path if "site-packages" in entry)]
        variables = {"PYTHONPATH": os.pathsep.join(path), "PATH": os.defpath}
        command = [sys.executable, "-S", "-m", "mkltrace"]  # without `site`, the editable install cannot stand in
        return subprocess.run([*command, *arguments], cwd=tmp_path, env=variables, capture_output=True, text=True)

    return run


def test_a_wheel_without_binaries_says_so_and_reads_logs(pure_wheel, installed):
    assert pure_wheel.name.endswith("-py3-none-any.whl")
    files = {path.name for path in pure_wheel.parent.rglob("*")}
    assert files & {"py.typed", "schema.sql", "hooks.c", "base.h"} == {"py.typed", "schema.sql"}
    assert f"(pure Python)\nthe tracer was not built: {REMEDY}" in installed("--version").stdout
    page = installed(LOG_A, "--format", "html")
    assert ("m=200 n=1000 k=300" in page.stdout, page.stderr) == (True, "")


def test_a_slow_read_says_why_once(installed, write):
    [warning] = installed(write("big.log", dot() * 310_000)).stderr.splitlines()
    assert warning.startswith("mkltrace: warning: reading is about 50 times slower")
    assert REMEDY in warning


@pytest.mark.parametrize("options", [[], ["--trace", "mkl", "-o", "p.json"], ["--trace", "blas"]], ids=" ".join)
def test_without_the_tracer_a_run_says_so_first_and_is_no_empty_success(installed, options):
    done = installed("run", *options, "--", "sh", "-c", "echo started >&2")
    assert f"the tracer was not built: {REMEDY}" in done.stderr.splitlines()[0]
    assert done.returncode == 2


def test_an_extension_exports_only_its_init_function(native):
    """Any other name could be taken from a library that the user's program loaded with RTLD_GLOBAL."""
    for extension in native:
        table = subprocess.check_output(["nm", "--dynamic", "--defined-only", extension.__file__], text=True)
        names = {row.split()[-1] for row in table.splitlines()}
        assert {name for name in names if not name.startswith("_")} == {"PyInit__native"}
