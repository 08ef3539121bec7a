"""What pip builds and installs."""

import os
import shutil
import subprocess
import sys
import sysconfig
import zipfile

import pytest

from tests.support import LOG_A, ROOT


@pytest.fixture
def quick_compiler(write):
    """The usual one, but without optimizing: that takes most of its time, and finds no file that the sdist lacks."""
    script = write("cc.sh", f'exec {sysconfig.get_config_var("CC")} "$@" -O0 -g0')
    return {"CC": f"sh {script}"}


@pytest.mark.parametrize(("compiler", "loops"), [({}, "C extension"), ({"CC": "false"}, "pure Python")])
def test_a_wheel_built_from_the_sdist_runs_outside_the_checkout(tmp_path, quick_compiler, compiler, loops, request):
    if not compiler:
        request.getfixturevalue("native")
    shutil.copytree(ROOT / "mkltrace", tmp_path / "source" / "mkltrace", ignore=shutil.ignore_patterns("*.so"))
    for name in "pyproject.toml", "README.md":
        shutil.copy(ROOT / name, tmp_path / "source")
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, tmp_path / "source"]
    subprocess.run(build, env=os.environ | quick_compiler | compiler, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
        assert {"mkltrace/py.typed", "mkltrace/render/exports/schema.sql"} <= set(wheel.namelist())

    command = [sys.executable, "-S", "-m", "mkltrace"]  # without `site`, so that the editable install cannot stand in
    path = os.pathsep.join([str(tmp_path / "site"), *(entry for entry in sys.path if "site-packages" in entry)])
    settings = {"cwd": tmp_path, "env": {"PYTHONPATH": path, "PATH": os.defpath}, "text": True}

    def installed(*arguments):
        return subprocess.check_output([*command, *arguments], **settings)

    assert loops in installed("--version")
    traced = subprocess.run([*command, "run", "--trace", "blas", "true"], **settings, capture_output=True)
    assert ("the tracer was not built" in traced.stderr, traced.returncode) == ((True, 2) if compiler else (False, 0))
    assert "m=200 n=1000 k=300" in installed(LOG_A, "--format", "html")


def test_an_extension_exports_only_its_init_function(native):
    """Any other name could be taken from a library that the user's program loaded with RTLD_GLOBAL."""
    for extension in native:
        table = subprocess.check_output(["nm", "--dynamic", "--defined-only", extension.__file__], text=True)
        names = {row.split()[-1] for row in table.splitlines()}
        assert {name for name in names if not name.startswith("_")} == {"PyInit__native"}
