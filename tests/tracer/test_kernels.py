"""What real libraries tell of their kernels, and which of them is the reference, whatever their files are called."""

import os
import platform
import shutil
from pathlib import Path

import pytest

from mkltrace.tracer.libraries import traced_library
from tests.tracer.support import Traced, build_library, build_text, files_of

# Each argument is a variable to set, or a library to load. Then all those libraries take turns.
PROGRAM = r"""
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
static double a[128 * 128], b[128 * 128], c[128 * 128];

int main(int count, char **words)
{
    void (*products[8])();
    int libraries = 0, n = 128;
    double one = 1;
    for (int i = 1; i < count; i++)
        if (strchr(words[i], '='))
            putenv(words[i]);
        else
            products[libraries++] = dlsym(dlopen(words[i], RTLD_NOW), "dgemm_");
    for (int turn = 0; turn < 6 * libraries; turn++)
        products[turn % libraries]("N", "N", &n, &n, &n, &one, a, &n, b, &n, &one, c, &n);
}
"""
FACTORIZATION = """
extern void dgetrf_();
int main(void) { double a = 1; int n = 1, pivot, info; dgetrf_(&n, &n, &a, &n, &pivot, &info); }
"""
on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="the kernels are those of x86-64")


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    return build_text(tmp_path_factory.mktemp("kernels"), PROGRAM, None)


def copy_of(library, folder, name="libblas.so.3"):
    folder.mkdir()
    return shutil.copy(files_of(library)[0], folder / name)


@on_x86
def test_two_copies_of_one_openblas_have_their_own_kernels_and_threads(app, tmp_path):
    first, second = (copy_of("openblas-whole", tmp_path / name) for name in ("first", "second"))
    arguments = "OPENBLAS_CORETYPE=Nehalem", first, "OPENBLAS_CORETYPE=Prescott", second
    cores = len(os.sched_getaffinity(0))
    traced = Traced(
        tmp_path, app, *arguments, env={"OPENBLAS_NUM_THREADS": str(cores), "OPENBLAS_THREAD_TIMEOUT": "30"}
    )

    assert traced.counts("isa") == {"Nehalem": 6, "Prescott": 6}
    banners = {banner["file"]: banner for banner in traced.profile["banners"]}
    assert (banners[str(first)]["isa"], banners[str(second)]["chosen_by"]) == ("Nehalem", "OPENBLAS_CORETYPE=Prescott")
    flags = Path("/proc/cpuinfo").read_text().split()
    assert (banners[str(first)]["processor"] in ("AVX2", "AVX-512")) == ("avx2" in flags)
    if 1 < cores <= 64:  # Debian's build has no more threads
        assert {("Nehalem", str(second)), ("Prescott", str(first))} <= traced.counts("isa", "rival").keys()


def test_only_the_reference_is_taken_for_it(app, tmp_path):
    wrapper = "void bli_init(void); int lsame_(void) { return 0; } void dgemm_(void) { bli_init(); }"
    kernels = "int lsame_(void) { return 0; } void fast_kernel(void) {} void dgemm_(void) { fast_kernel(); }"
    libraries = [
        copy_of("reference", tmp_path / "a", "libfastblas.so"),
        copy_of("blis", tmp_path / "b"),
        build_library(tmp_path, "libblas.so.1", wrapper, library="blis-whole"),
        build_library(tmp_path, "libblas.so.2", kernels),
    ]
    traced = Traced(tmp_path, app, *libraries, env={"LD_LIBRARY_PATH": str(tmp_path / "a")})
    (reference,) = [banner for banner in traced.profile["banners"] if banner["isa"] == "unoptimized"]
    assert (reference["file"], reference["chosen_by"]) == (str(libraries[0]), "LD_LIBRARY_PATH")
    assert traced.counts("library") == {"reference": 6, "blis": 12, "unknown": 6}


@pytest.mark.parametrize(
    ("blas", "preloaded", "expected"),
    [
        ("reference", None, ("reference", True)),
        ("reference", "blis-whole", ("reference", False)),
        ("openblas", None, ("openblas", False)),
        ("blis", None, ("blis", False)),
    ],
)
def test_the_reference_lapack_is_as_good_as_the_blas_under_it(tmp_path, blas, preloaded, expected):
    lapack = files_of("reference")[1]
    app = build_text(tmp_path, FACTORIZATION, None, lapack)
    env = {"LD_LIBRARY_PATH": f"{lapack.parent}:{files_of(blas)[0].parent}"}
    if preloaded:
        env["LD_PRELOAD"] = str(files_of(preloaded)[0])
    ((library, isa),) = Traced(tmp_path, app, env=env).counts("library", "isa")
    assert (library, isa == "unoptimized") == expected


@on_x86
def test_blis_is_asked_for_the_kernels_that_a_variable_chose(app, tmp_path):
    penryn = "5"  # in BLIS's arch_t
    traced = Traced(tmp_path, app, files_of("blis-whole")[0], env={"BLIS_ARCH_TYPE": penryn})
    assert (traced.exit_code, traced.counts("isa")) == (0, {"penryn": 6})


def test_an_openblas_that_tells_no_version_has_that_of_its_file():
    path = "/pyscf/lib/libopenblas-r0-f650aae0.3.3.so"
    details = {"openblas_kernels": "Barcelona", "openblas_threading": "0", "file": path, "processor": "AVX2"}
    banner = traced_library(path, "DYNAMIC_ARCH NO_AFFINITY", False, details).banner
    assert (*banner[:3], banner.has_other_kernels) == ("OpenBLAS 0.3.3", "Barcelona", "sequential", True)


@pytest.mark.parametrize(
    ("name", "origin"),
    [
        ("env/lib/libblas.so.3", "conda"),
        ("usr/libblas.so.3", "update-alternatives"),
        ("R/libRblas.so", "R"),
        ("flexiblas/libflexiblas_netlib.so", "FlexiBLAS"),
        ("opt/libblas.so.3", None),
    ],
)
def test_the_origin_of_the_reference(tmp_path, name, origin):
    for folder in "env/conda-meta", "env/lib", "usr":
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "usr/libblas.so.3").symlink_to("/etc/alternatives/libblas.so.3-x86_64-linux-gnu")
    path = str(tmp_path / name)
    details = {"unoptimized": "", "file": path, "processor": "AVX2", "LD_LIBRARY_PATH": str(tmp_path / "usr")}
    assert traced_library(path, "", False, details).banner.chosen_by == origin
