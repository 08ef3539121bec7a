import pytest

import mkltrace
from mkltrace.measure import installed
from mkltrace.measure.installed import InstalledLibrary, choose_libraries
from tests.support import gemm, line, need
from tests.tracer.support import files_of


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The only one in which libraries are looked for."""
    monkeypatch.setattr(installed, "_folders", lambda: [str(tmp_path)])
    return tmp_path


def test_one_library_of_each_kind_is_found_and_the_reference_only_if_alone(folder, write):
    reference, lapack = str(write("blas/libblas.so.3", "")), str(write("lapack/liblapack.so.3", ""))
    assert choose_libraries([]) == [InstalledLibrary((reference, lapack))]

    mkl, blis = str(write("libmkl_rt.so.2", "")), str(write("libblis.so.4", ""))
    assert choose_libraries([]) == [InstalledLibrary((mkl,)), InstalledLibrary((blis, lapack))]


@pytest.mark.parametrize(
    ("wanted", "message"), [([], "no BLAS is installed"), (["mkl"], "pip install mkl"), (["mlk"], "is no file")]
)
def test_a_missing_library_is_explained(folder, wanted, message):
    with pytest.raises(mkltrace.Error, match=message):
        choose_libraries(wanted)


def test_a_file_that_is_no_library_is_refused(write):
    with pytest.raises(mkltrace.Error, match=r"cannot load .*notes\.txt"):
        mkltrace.replay(write("app.log", gemm()), libraries=write("notes.txt", "text"), threads=1)


def test_blis_gets_neither_name_nor_routines_from_the_blas_that_its_lapack_links_to(write):
    blis = files_of("blis")[0].with_name("libblis.so.4")
    log = write("app.log", gemm(time="1ms") + line("IDAMIN(4,@,1)"))  # which OpenBLAS has
    result = mkltrace.replay(log, libraries=blis, threads=1)
    assert result["candidates"][0]["library"] == "BLIS"
    assert result["left_out"][0]["reason"].endswith("has no IDAMIN")


def test_a_file_that_passes_the_calls_on_is_named_with_the_library_that_makes_them(write):
    result = mkltrace.replay(write("app.log", gemm()), libraries=files_of("openblas")[1], threads=1)
    assert result["candidates"][0]["library"] == "liblapack.so.3 on OpenBLAS"


def test_a_sequential_library_is_not_credited_with_threads(write, monkeypatch):
    need(installed.find("mkl"), "MKL (make real-mkl)")
    monkeypatch.setenv("MKL_THREADING_LAYER", "sequential")
    result = mkltrace.replay(write("app.log", gemm(8)), libraries="mkl", threads=[1, 2])
    assert [candidate["threads"] for candidate in result["candidates"]] == [1]
    assert any("takes only 1 of 2 threads" in warning for warning in result["warnings"])
