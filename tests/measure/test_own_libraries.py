"""Replay measures the program's very library, and a profile cannot make it load another."""

import json
import shutil
from pathlib import Path

import pytest

import mkltrace
from mkltrace.measure import installed
from mkltrace.measure.own_libraries import own_libraries
from tests import support
from tests.support import ROOT
from tests.tracer.support import Traced, build_library, build_text, files_of

DGEMM = """void dgemm_(char *transa, char *transb, int *m, int *n, int *k, double *alpha, double *a, int *lda,
    double *b, int *ldb, double *beta, double *c, int *ldc)"""
DGETRI = "void dgetri_(int *n, double *a, int *lda, int *pivots, double *work, int *lwork, int *info)"
PROGRAM = f"""{DGEMM}; static double a[64], c[64], one = 1; static int n = 8;
int main(void) {{ dgemm_("N", "N", &n, &n, &n, &one, a, &n, a, &n, &one, c, &n); }}"""
INVERSES = f"""{DGETRI}; static double a[200 * 200], work[9000]; static int n = 200, pivots[200], size = 9000, info;
int main(void) {{
    for (int i = 0; i < n; i++) a[i * n + i] = pivots[i] = i + 1;
    for (int i = 0; i < 5; i++) dgetri_(&n, a, &n, pivots, work, &size, &info);
}}"""
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


class Recorded:
    """A program that was traced on a BLAS in its own folder, where replay does not look."""

    def __init__(self, folder):
        self.folder = folder
        self.library = self.build_library()
        app = build_text(folder, PROGRAM, None, "-Wl,--no-as-needed", self.library)
        self.traced = Traced(folder, app, options=["--log", folder / "calls.log"], env={"HOME": str(folder.parent)})
        (self.banner,) = self.traced.profile["banners"]

    def build_library(self, name="libmyblas.so", result=1):
        return build_library(self.folder, name, f"{DGEMM} {{ *c = {result}; }}")

    def own(self, *named, **changes):
        profile = self.traced.profile | {"banners": [self.banner | changes]}
        (self.folder / "changed.json").write_text(json.dumps(profile))
        return own_libraries(mkltrace.load(self.folder / "changed.json")._model, list(map(str, named)))


@pytest.fixture
def recorded(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path.parent))
    monkeypatch.setattr(installed, "_folders", lambda: [str(tmp_path / "installed")])
    return Recorded(tmp_path)


def paths(libraries):
    return [Path(library.path) for library in libraries]


def test_a_profile_a_call_log_and_their_merger_name_the_file_without_the_home_folder(recorded):
    assert recorded.banner["file"] == f"~/{recorded.folder.name}/libmyblas.so"
    shutil.copy(recorded.folder / "calls.log", recorded.folder / "more.log")
    for names in ["profile.json"], ["calls.log"], ["profile.json", "more.log"]:
        own = own_libraries(mkltrace.load(*(recorded.folder / name for name in names))._model)
        assert (paths(own.blas), own.warnings) == ([recorded.library], [])


def test_a_file_that_was_rebuilt_only_stands_in_and_one_that_is_gone_is_reported(recorded):
    recorded.build_library(result=2)
    own = recorded.own()
    assert (own.blas, paths(own.stand_ins)) == ([], [recorded.library])
    assert own.warnings[0].endswith("libmyblas.so is another build by now")

    recorded.library.unlink()
    own = recorded.own()
    assert (own.blas, own.stand_ins, own.warnings[0][-22:]) == ([], [], "is not on this machine")


def test_the_file_of_someone_else_s_profile_is_taken_only_if_named_or_installed(recorded, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(recorded.folder / "colleague"))
    own = recorded.own()
    assert (own.blas, own.stand_ins) == ([], [])
    assert own.warnings[0].endswith("if you trust that file, give it to --library")
    assert paths(recorded.own(recorded.library).blas) == [recorded.library]

    (recorded.folder / "installed").mkdir()
    same_build = Path(shutil.copy(recorded.library, recorded.folder / "installed/libblis.so.4"))
    assert paths(recorded.own().blas) == [same_build]


def test_an_edited_profile_chooses_neither_a_file_nor_a_variable(recorded):
    copy = shutil.copy(recorded.library, recorded.folder / "libother.so")
    for file in str(copy), "libother.so", "/dev/null", "~/a\0b", "~a\0", "/" + 5000 * "x":
        own = recorded.own(file=file)
        assert (own.blas, own.stand_ins, len(own.warnings)) == ([], [], 1)
    assert recorded.own(lapack_file=str(copy), lapack_build=recorded.banner["build"]).blas == []
    assert recorded.own(chosen_by=f"LD_PRELOAD={copy}").blas[0].setting is None


def test_an_old_profile_gets_a_library_of_its_kind_and_says_so():
    own = own_libraries(mkltrace.load(ROOT / "fixtures/formats/profile-1-openblas.json")._model)
    assert (own.blas, own.stand_ins) == ([], [installed.find("openblas")])
    assert own.warnings[0].endswith("the profile does not record its file and build")


def test_the_program_s_own_is_measured_on_its_kernels_beside_another_of_the_same_version(tmp_path, monkeypatch):
    (system,) = files_of("openblas-whole")
    own = Path(shutil.copy(system, tmp_path))
    app = build_text(tmp_path, PROGRAM, None, "-Wl,--no-as-needed", own, f"-Wl,-rpath,{tmp_path}")
    traced = Traced(tmp_path, app, env=ONE_THREAD | {"OPENBLAS_CORETYPE": "Nehalem"})
    monkeypatch.setattr(installed, "_folders", lambda: [str(system.parent)])

    result = mkltrace.replay(traced.path, threads=1)
    assert {(row["path"], row["as_is"], row["setting"], row["selection"]) for row in result["candidates"]} == {
        (str(own), True, "OPENBLAS_CORETYPE=Nehalem", None),
        (str(own), False, None, None),
        (str(system), False, None, None),
    }
    assert not [warning for warning in result["warnings"] if "another kind of machine" in warning]


def test_the_program_s_lapack_goes_with_its_blas_also_in_advice(tmp_path):
    lapack = Path(shutil.copy(files_of("reference")[1], tmp_path))
    app = build_text(tmp_path, INVERSES, "openblas-whole", "-Wl,--no-as-needed", lapack, f"-Wl,-rpath,{tmp_path}")
    traced = Traced(tmp_path, app, env=ONE_THREAD)
    (candidate,) = mkltrace.replay(traced.path, libraries="openblas", threads=1)["candidates"]
    assert (Path(candidate["path"]), candidate["lapack_path"]) == (files_of("openblas-whole")[0].resolve(), str(lapack))

    advice = support.mkltrace("advise", traced.path, "--replay", "--budget", "1s").stdout
    assert f"with {traced.profile['banners'][0]['version']}, on random" in " ".join(advice.split())


def test_a_layer_of_mkl_is_loaded_through_the_runtime_beside_it(tmp_path):
    traced = Traced(tmp_path, build_text(tmp_path, PROGRAM, "mkl-gfortran"))
    (library,) = own_libraries(mkltrace.load(traced.path)._model).blas
    assert Path(library.path).name.startswith("libmkl_rt.so")
