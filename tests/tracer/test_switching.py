"""`run --library` on compiled programs: the numbers stay right, and the report tells where each call ran."""

import re
import shutil
import subprocess

import pytest

from tests.support import mkltrace, need
from tests.tracer.support import Traced, build, build_library, build_text, files_of, target

OVERLAPS = "70 -8 -18 68 70 -8 -18 68 25 5 5 5 10 1 2 0 2 3 0"  # worked out on paper
TWO_THREADS = {"OMP_NUM_THREADS": "2", "MKL_DYNAMIC": "false"}
DOT = """
#include <stdio.h>
double ddot_();
int main(void) { INTEGER n = 2, one = 1; printf("%g\\n", ddot_(&n, (double[]){1, 2}, &one, (double[]){3, 4}, &one)); }
"""
# Its DDOT is off by 100, which shows that it ran.
SMALL_BLAS = """
void dgemm_(void) {}
void dcopy_(INTEGER *n, double *x, INTEGER *incx, double *y, INTEGER *incy) { if (*n > 0) *y = *x; }
double ddot_(INTEGER *n, double *x, INTEGER *incx, double *y, INTEGER *incy) { return 100 + x[0] * y[0] + x[1] * y[1]; }
"""
AS_INTEL_CALLS = """
#include <complex.h>
#include <stdio.h>
void zdotc_(), cdotu_();
int main(void) {
    int n = 2, one = 1;
    double complex z, x[] = {1 + 2 * I, 3 + 4 * I}, y[] = {5 + 6 * I, 7 + 8 * I};
    float complex c[] = {0, 99}, u[] = {1 + 2 * I, 3 + 4 * I}, v[] = {5 + 6 * I, 7 + 8 * I};
    zdotc_(&z, &n, x, &one, y, &one), cdotu_(c, &n, u, &one, v, &one);
    printf("%g %g %g %g %g\\n", creal(z), cimag(z), creal(c[0]), cimag(c[0]), creal(c[1]));
}
"""


@pytest.fixture(scope="module")
def overlaps(tmp_path_factory):
    return build(tmp_path_factory.mktemp("overlaps"), "overlaps.f90", "reference")


@pytest.fixture(scope="module")
def on_reference(tmp_path_factory):
    return build(tmp_path_factory.mktemp("reference"), "switched.c", "reference")


@pytest.fixture(scope="module")
def on_openblas(tmp_path_factory):
    return build(tmp_path_factory.mktemp("openblas"), "switched.c", "openblas-whole")


def switched(folder, library, *command, env=None):
    return Traced(folder, *command, options=["--library", target(library)], trace=None, env=env)


def only_switched(library, *command, options=(), env=None):
    return mkltrace("run", "--trace", "none", "--library", target(library), *options, "--", *command, env=env)


def words(done):
    return " ".join(done.stdout.split())


def account(traced):
    (found,) = [each for each in traced.profile["diagnostics"] if "switched" in each["code"]]
    return found["code"], found["message"].partition(": ")[2]


def small_blas(folder, text="", *flags, integer="int"):
    return build_library(folder, "libsmall.so", SMALL_BLAS + text, f"-DINTEGER={integer}", *flags)


@pytest.mark.parametrize(("library", "name"), [("mkl", "mkl"), ("openblas-whole", "openblas")])
def test_fortran_on_the_reference_moves_whole(tmp_path, overlaps, library, name):
    traced = switched(tmp_path, library, overlaps)
    assert words(traced) == OVERLAPS
    assert (traced.counts("library"), traced.counts("name", "n")[("ZDOTC", 2)]) == ({name: 10}, 1)
    assert account(traced) == ("switched", f"Under --library, 100% of the traced time ran on {target(library).name}.")
    assert (traced.stderr, traced.profile["complete"]) == ("", True)


@pytest.mark.parametrize(
    "inherited",
    [{"MKL_INTERFACE_LAYER": "ILP64"}, {"MKL_INTERFACE_LAYER": "LP64,GNU", "MKL_THREADING_LAYER": "PGI"}],
    ids=["ILP64", "GNU"],
)
def test_inherited_layers_of_mkl_change_nothing(overlaps, inherited):
    done = only_switched("mkl", overlaps, env=inherited)
    assert (words(done), done.stderr, done.returncode) == (OVERLAPS, "", 0)


def test_a_program_that_was_built_for_mkl_gets_its_complex_results_from_openblas(tmp_path):
    traced = switched(tmp_path, "openblas-whole", build_text(tmp_path, AS_INTEL_CALLS, "mkl"))
    assert words(traced) == "70 -8 -18 68 99"
    assert traced.counts("name", "n", "library") == {("ZDOTC", 2, "openblas"): 1, ("CDOTU", 2, "openblas"): 1}


def test_the_lapack_that_stays_calls_the_target(tmp_path, overlaps):
    traced = switched(tmp_path, "blis-whole", overlaps)
    assert words(traced) == OVERLAPS
    implementations = dict(traced.counts("name", "implementation").keys())
    assert re.fullmatch(r"BLIS [\d.]+", implementations["DGEMM"])
    assert implementations["DGESV"] == f"reference LAPACK on {implementations['DGEMM']}"
    code, text = account(traced)
    assert code == "partly-switched"
    assert re.sub(r"[\d.]+%", "N%", text) == (
        "not all calls were switched: N% of the traced time ran on libblis.so.4, and N% on a LAPACK that called it; "
        "DGESV, ZPOTF2 stayed with liblapack.so.3, as libblis.so.4 has no such routine"
    )
    assert sum(map(float, re.findall(r"([\d.]+)%", text))) == pytest.approx(100, abs=0.11)


def test_the_inner_calls_of_the_reference_lapack_reach_the_target(tmp_path):
    """DPOTF2 takes the square root of a - ddot(), and this DDOT adds 100."""
    source = """#include <stdio.h>
        void dpotf2_();
        int main(void) { double a[4] = {149}; int n = 1, info; dpotf2_("U", &n, a, &n, &info, 1); printf("%g", *a); }"""
    blas = build_library(tmp_path, "libsmall.so", "void dgemm_(void) {}\ndouble ddot_(void) { return 100; }")
    assert only_switched(blas, build_text(tmp_path, source, "reference")).stdout == "7"


def test_the_lapack_that_stays_gets_its_complex_results_from_mkl(tmp_path):
    """ZLAUU2 makes U U', whose first element is 2 * 2 + zdotc(3 + 4i, 3 + 4i)."""
    source = """#include <stdio.h>
        void zlauu2_();
        int main(void) { double u[8] = {2, 0, 0, 0, 3, 4, 1, 0}; int n = 2, info;
                         zlauu2_("U", &n, u, &n, &info, 1), printf("%g", *u); }"""
    traced = switched(tmp_path, "mkl", build_text(tmp_path, source, "reference"))
    assert traced.stdout == "29"
    assert "0% of the traced time ran on libmkl_rt" in account(traced)[1]
    assert "and 100% on a LAPACK that called it" in account(traced)[1]


def test_lapacke_moves_through_its_fortran_routines(tmp_path):
    source = """#include <stdio.h>
        int LAPACKE_dgesv();
        int main(void) { double a[] = {2, 1, 1, 3}, b[] = {4, 7}; int pivots[2];
                         LAPACKE_dgesv(101, 2, 1, a, 2, pivots, b, 1), printf("%g %g", b[0], b[1]); }"""
    app = build_text(tmp_path, source, "reference", "-Wl,--no-as-needed", *files_of("lapacke"))
    for library, name in ("openblas-whole", "openblas"), ("mkl", "mkl"):
        traced = switched(tmp_path, library, app)
        assert (traced.stdout, traced.counts("library"), account(traced)[0]) == ("1 2", {name: 1}, "switched")


def test_the_reference_can_be_the_target(tmp_path):
    traced = switched(tmp_path, "reference", build(tmp_path, "overlaps.f90", "openblas"))
    assert (words(traced), traced.counts("library")) == (OVERLAPS, {"reference": 10})
    assert "100% of the traced time ran on blas/libblas.so.3" in account(traced)[1]


def test_one_build_of_openblas_can_replace_another(tmp_path, on_openblas):
    traced = switched(tmp_path, "openblas-openmp", on_openblas, "forking", env=TWO_THREADS)
    assert (words(traced), traced.counts("threads")) == ("300 300", {2: 1, 1: 1})
    assert {library["threading"] for library in traced.profile["banners"]} == {"openmp"}


def test_a_target_keeps_its_inner_calls_to_itself(tmp_path, on_reference):
    """The program's DCOPY is global, and would copy."""
    text = """void dgemm_(void) {}
        void dcopy_(int *n, double *x, int *incx, double *y, int *incy) { *y = *x == 1 ? 1 : 42; }
        double ddot_(int *n, double *x, int *incx) { double y; dcopy_(incx, x + 1, incx, &y, incx); return y; }"""
    assert only_switched(build_library(tmp_path, "libown.so", text, "-O0"), on_reference, "plain").stdout == "42\n"


@pytest.mark.parametrize(("caller", "library", "result"), [("int", "int", 111), ("int", "long", 11)])
def test_the_width_of_a_target_is_found_by_trying(tmp_path, caller, library, result):
    app = build_text(tmp_path, DOT, "reference", f"-DINTEGER={caller}")
    done = only_switched(small_blas(tmp_path, integer=library), app)
    assert done.stdout == f"{result}\n"
    assert ("libsmall.so has only integers of another width" in done.stderr) == (caller != library)


def test_a_caller_with_wide_integers_and_plain_names_moves_only_to_wide_routines(tmp_path):
    app = build_text(tmp_path, DOT, "mkl-ilp64", "-DINTEGER=long")
    assert only_switched(small_blas(tmp_path, integer="long"), app).stdout == "111\n"
    assert only_switched(small_blas(tmp_path, integer="int"), app).stdout == "11\n"


def test_floats_that_come_back_as_doubles_stay(tmp_path, overlaps):
    as_f2c = "double sasum_(int *n, float *x) { return *x; }\ndouble sdot_(void) { return 25; }"
    blas = build_library(tmp_path, "libf2c.so", "void sgemm_(void) {}\nvoid cblas_dgemm(void) {}\n" + as_f2c)
    done = only_switched(blas, overlaps)
    assert words(done) == OVERLAPS
    assert "SDOT stayed with libblas.so.3, as one of the two returns floats as f2c does" in done.stderr


def test_routines_with_opaque_data_stay_together(tmp_path, on_openblas):
    traced = switched(tmp_path, "mkl", on_openblas, "opaque")
    assert (words(traced), traced.counts("library")) == ("0.000000 1.000000 0 0 0", {"openblas": 4})
    assert account(traced) == (
        "not-switched",
        f"no call was switched to {target('mkl').name}: DGEMQR, DGEQR, DGETSLS stayed with libopenblas.so.0, "
        "as libraries differ in their arguments or their data",
    )


def test_ilaenv_keeps_its_hidden_lengths_and_is_no_cause_for_a_warning(on_reference):
    done = only_switched("mkl", on_reference, "block-size")
    assert (done.stdout, done.stderr) == ("64 11\n", "")


def test_a_call_that_only_openblas_understands_stays_with_it(tmp_path, on_openblas):
    traced = switched(tmp_path, "mkl", on_openblas, "conjugated")
    assert (words(traced), traced.counts("library")) == ("2 -2 2", {"mkl": 2, "openblas": 1})
    done = only_switched("mkl", on_openblas, "conjugated")
    assert words(done) == "2 -2 2"
    assert "ZGEMV stayed with libopenblas.so.0, as only OpenBLAS conjugates without transposing" in done.stderr


@pytest.mark.parametrize("library", ["mkl", "openblas-whole"])
def test_a_bad_argument_has_the_effect_that_it_had(tmp_path, on_reference, library):
    own = build(tmp_path, "switched.c", "reference", "-DOWN_XERBLA")
    assert only_switched(library, own, "rejected").stdout == "own XERBLA: DGESV 1\nwent on\n"
    unswitched = subprocess.run([on_reference, "rejected"], capture_output=True, text=True)
    assert only_switched(library, on_reference, "rejected").stdout.split() == unswitched.stdout.split()


@pytest.mark.parametrize("library", ["mkl", "openblas-openmp"])
def test_a_child_computes_after_its_parent_has_run_a_region_of_its_own(tmp_path, library):
    app = build(tmp_path, "switched.c", "reference", "-fopenmp")
    assert only_switched(library, app, "region", env=TWO_THREADS).stdout == "2 300\n"


@pytest.mark.parametrize("flags", [[], ["-fopenmp"]], ids=["Intel's", "GNU's"])
def test_a_child_computes_after_its_parent_has_on_the_threads_of_openmp(tmp_path, flags):
    app = build(tmp_path, "switched.c", "reference", *flags)
    traced = switched(tmp_path, "mkl", app, "forking", env=TWO_THREADS | {"MKL_THREADING_LAYER": "GNU"})
    assert (words(traced), traced.counts("threads")) == ("300 300", {2: 1, 1: 1} if flags else {2: 2})


def test_the_threads_that_the_program_asks_of_its_own_library_hold_for_the_target(tmp_path, on_openblas):
    traced = switched(tmp_path, "mkl", on_openblas, "limited", env=TWO_THREADS)
    assert traced.counts("name", "library", "threads") == {("DDOT", "mkl", 1): 1, ("DGEMM", "mkl", 2): 1}
    traced = switched(tmp_path, "mkl", on_openblas, "plain", env=TWO_THREADS | {"OPENBLAS_NUM_THREADS": "1"})
    assert traced.counts("library", "threads") == {("mkl", 1): 1}


def test_threads_that_make_the_first_call_together_all_reach_the_target(tmp_path, on_reference):
    traced = switched(tmp_path, "mkl", on_reference, "racing")
    assert (traced.stdout, traced.counts("library")) == ("88\n", {"mkl": 8})


def test_a_function_from_dlsym_moves(tmp_path, on_reference):
    traced = switched(tmp_path, "mkl", on_reference, "looked-up")
    assert (traced.stdout, traced.counts("library")) == ("-3 4\n", {"mkl": 1})


def test_a_constructor_can_make_the_first_call(tmp_path, on_reference):
    text = DOT.replace("int main", "void run(void) {}\n__attribute__((constructor)) void start")
    plugin = build_library(tmp_path, "plugin.so", text, "-DINTEGER=int", library="reference")
    assert only_switched(small_blas(tmp_path), on_reference, "none", plugin).stdout == "111\n"


@pytest.mark.parametrize("binding", ["-Wl,-z,lazy", "-Wl,-z,now"])
def test_a_later_library_gets_none_of_mkls_names(tmp_path, on_reference, binding):
    """It has its own FFTW, its own OpenMP and, as PyTorch does, its own inner functions of MKL."""
    text = """#define _GNU_SOURCE
        #include <dlfcn.h>
        #include <stdio.h>
        #include <string.h>
        extern const char fftw_version[];
        int omp_get_num_threads(void);
        int mkl_serv_get_max_threads(void) { return 42; }
        void run(void) {
            int threads;
            #pragma omp parallel num_threads(3)
            #pragma omp master
            threads = omp_get_num_threads();
            Dl_info openmp;
            dladdr(omp_get_num_threads, &openmp);
            printf("%d %d %s %d %d", mkl_serv_get_max_threads(), threads, strrchr(openmp.dli_fname, '/'),
                   !strstr(fftw_version, "MKL"), !dlsym(RTLD_DEFAULT, "DftiComputeForward"));
        }"""
    plugin = build_library(tmp_path, "plugin.so", text, "-O0", "-fopenmp", binding, library="fftw")
    assert words(only_switched("mkl", on_reference, "plain", plugin)) == "11 42 3 /libgomp.so.1 1 1"


def test_ffts_stay_where_they_are(tmp_path):
    source = """void *fftw_plan_dft_1d(), fftw_execute(); double ddot_();
        int main(void) { double x[16] = {0}; int n = 1; ddot_(&n, x, &n, x, &n);
                         fftw_execute(fftw_plan_dft_1d(8, x, x, -1, 64)); }"""
    traced = switched(
        tmp_path, "mkl", build_text(tmp_path, source, "fftw", "-Wl,--no-as-needed", *files_of("reference"))
    )
    assert traced.counts("library") == {"mkl": 1, "fftw": 1}
    assert account(traced)[0] == "switched"
    assert account(traced)[1].endswith("; FFTs are never switched.")


def test_loading_the_target_leaves_subnormal_numbers_on(tmp_path, on_reference):
    fast_math = "__attribute__((constructor)) void flush(void) { __builtin_ia32_ldmxcsr(0x9fc0); }"
    assert only_switched(small_blas(tmp_path, fast_math), on_reference, "subnormal").stdout == "111 1\n"


def test_children_are_switched_whatever_their_environment(tmp_path, on_reference):
    done = only_switched(small_blas(tmp_path), "sh", "-c", f"{on_reference} plain; env -i {on_reference} plain; exit 3")
    assert (words(done), done.stderr, done.returncode) == ("111 111", "", 3)


def test_all_ranks_of_mpirun_are_switched(tmp_path, on_reference, mpirun):
    assert words(only_switched(small_blas(tmp_path), *mpirun, on_reference, "plain")) == "111 111 111 111"


def test_a_rank_that_is_not_traced_is_switched_too(tmp_path, on_reference):
    options = ["--ranks", "0", "--library", small_blas(tmp_path)]
    done = mkltrace("run", *options, "--", on_reference, "plain", env={"OMPI_COMM_WORLD_RANK": "1"})
    assert (done.stdout, done.stderr) == ("111\n", "")


def test_a_static_blas_is_said_to_stay(tmp_path):
    archive = files_of("reference")[0].with_name("libblas.a")
    app = build_text(tmp_path, DOT, None, "-DINTEGER=int", need(archive.exists() and archive, "libblas-dev"))
    done = only_switched("openblas-whole", app)
    assert (done.stdout, done.returncode) == ("11\n", 0)
    assert done.stderr == (
        "mkltrace: warning: no call was switched to libopenblas.so.0: "
        "calls that the tracer cannot see stayed, as those of a static BLAS do\n"
    )


def test_the_library_in_use_is_no_switch(on_openblas):
    done = only_switched("openblas-whole", on_openblas, "plain", options=["--strict"])
    said = "mkltrace: warning: no call was switched to libopenblas.so.0: the program uses it already\n"
    assert (done.stdout, done.stderr, done.returncode) == ("11\n", said, 2)


def test_a_program_without_a_blas_is_no_switch():
    done = only_switched("openblas-whole", "sh", "-c", "kill -TERM $$")
    assert done.stderr.endswith("libopenblas.so.0: the program called no shared BLAS or LAPACK\n")
    assert done.returncode == 143


def test_a_target_that_fails_to_load_in_the_program_leaves_it_on_its_own(tmp_path, on_reference):
    blas = small_blas(tmp_path)
    done = only_switched(blas, "sh", "-c", f"rm {blas}; {on_reference} plain")
    assert done.stdout == "11\n"
    assert f"no call was switched to libsmall.so: it could not be used: {blas}: cannot open" in done.stderr


def test_an_openblas_without_locks_is_not_used(tmp_path, on_reference):
    blas = small_blas(tmp_path, "int openblas_get_parallel(void) { return 0; }")
    done = only_switched(blas, on_reference, "racing")
    assert done.stdout == "88\n"
    assert "without USE_LOCKING" in done.stderr


def test_a_second_mkl_is_not_loaded(tmp_path):
    other = small_blas(tmp_path, "void MKL_Get_Version_String(void) {}").rename(tmp_path / "libmkl_rt.so.1")
    done = only_switched("mkl", build_text(tmp_path, DOT, None, "-DINTEGER=int", other))
    assert done.stdout == "111\n"
    assert "the program has another MKL" in done.stderr


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("int answer(void) { return 42; }", "is no BLAS: it has no DGEMM"),
        ("void missing(void); void dgemm_(void) { missing(); }", "does not load: undefined symbol: missing"),
        ("__attribute__((constructor)) void crash(void) { __builtin_trap(); }", "ends the process that loads it"),
    ],
)
def test_a_useless_file_is_refused_before_the_program_starts(tmp_path, text, problem):
    library = build_library(tmp_path, "libodd.so", text)
    done = only_switched(library, "echo", "started")
    assert (done.stdout, done.stderr, done.returncode) == ("", f"mkltrace: --library {library} {problem}\n", 2)


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        (["--library", "fastest"], "--library fastest is no file, nor one of mkl, openblas, blis, reference"),
        (["--library", "libmkl_rt.so.9"], "as libmkl_core.so.9 is not beside it"),
        (["--library", "libmkl_core.so.8"], "is only a part of MKL: give its libmkl_rt"),
        (["--one-thread", ""], "--one-thread needs a path, or the start of a file's name"),
        (["--one-thread", "x" * 5000], "the values of --one-thread may have 4,094 bytes in all"),
        (["--trace", "none"], "--trace none needs --library or --one-thread"),
        (["--trace", "none,blas", "--one-thread", "lib"], "takes no -o, --log or other --trace"),
        (["--trace", "none", "--one-thread", "lib", "-o", "x.json"], "takes no -o, --log or other --trace"),
    ],
)
def test_bad_options_get_one_line(tmp_path, options, problem):
    for name in "libmkl_rt.so.9", "libmkl_core.so.8":
        shutil.copy("/bin/true", tmp_path / name)
    done = mkltrace("run", *options, "--", "echo", "started", cwd=tmp_path)
    assert (done.stdout, done.stderr.count("\n"), done.returncode) == ("", 1, 2)
    assert done.stderr.endswith(f"{problem}\n")
