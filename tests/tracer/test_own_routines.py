"""A library that is no BLAS, but exports some routines of its own, as GROMACS does."""

import pytest

from tests.tracer.support import Traced, build_library, build_text

SIMULATION = """
__attribute__((noinline)) double ddot_(int *n, double *x, int *incx, double *y, int *incy) { return *n * *x * *y; }
void dpotrf_(char *uplo, int *n, double *a, int *lda, int *info) {
    #pragma omp parallel for num_threads(2)
    for (int column = 0; column < *n; column++)
        a[column] = ddot_(n, a, lda, a, lda);
    *info = 0;
}
#ifdef STEP
double step_(void) { int n = 5, one = 1; double x = 1; return 1 + ddot_(&n, &x, &one, &x, &one); }
#else
double step_(void) { return 0; }
#endif
"""
MAIN = """
void dpotrf_(); double step_(void);
int main(void) { int n = 8, info; double a[64] = {0}; dpotrf_("L", &n, a, &n, &info); step_(); step_(); }
"""
FACTORIZATION = {"DPOTRF uplo=L n=8 lda=8": 1}


def traced_with(tmp_path, source, main, *flags):
    library = build_library(tmp_path, "libsimulation.so", source, *flags)
    return Traced(tmp_path, build_text(tmp_path, main, None, library))


@pytest.mark.parametrize("flags", [[], ["-fno-plt", "-Wl,-z,now"]])
def test_its_outermost_calls_count_whoever_makes_them(tmp_path, flags):
    traced = traced_with(tmp_path, SIMULATION, MAIN, "-DSTEP", "-fopenmp", *flags)
    assert traced.counts("shape") == FACTORIZATION | {"DDOT n=5 incx=1 incy=1": 2}
    assert (traced.counts("implementation"), traced.profile["complete"]) == ({"libsimulation.so": 3}, True)


@pytest.mark.parametrize("flag", ["-Wl,-Bsymbolic-functions", "-fno-semantic-interposition", "-fvisibility=protected"])
def test_calls_that_the_linker_has_bound_are_a_blind_spot(tmp_path, flag):
    traced = traced_with(tmp_path, SIMULATION, MAIN, "-DSTEP", flag)
    assert traced.counts("shape") == FACTORIZATION
    assert [each["code"] for each in traced.profile["diagnostics"]] == ["static-blas"]


def test_but_not_those_among_the_routines(tmp_path):
    traced = traced_with(tmp_path, SIMULATION, MAIN, "-Wl,-Bsymbolic-functions")
    assert (traced.counts("shape"), traced.profile["complete"]) == (FACTORIZATION, True)


def test_a_function_that_only_has_the_name_runs_as_ever(tmp_path):
    source = """
        int dswap_(long a, long b) { return a - b; }
        int dscal_(int *a, int *b, int *c, int *d, int *e, int *f, int *g, int *h, int *i, int *j) { return *i * *j; }
    """
    main = """
        int dswap_(long, long), dscal_();
        int main(void) { int n = 5, *p = &n; return dswap_(9, 3) + dscal_(p, p, p, p, p, p, p, p, p, p); }
    """
    traced = traced_with(tmp_path, source, main)
    assert (traced.exit_code, "DSWAP" in traced.counts("name")) == (6 + 25, False)


@pytest.mark.parametrize("name", ["ddot_", "DDOT_", "DDOT_64"])
def test_its_only_routine_may_be_spelled_in_capitals(tmp_path, name):
    source = f"double {name}(long *n, double *x, long *incx, double *y, long *incy) {{ return 0; }}"
    main = f"double {name}(); int main(void) {{ long n = 1; double x = 1; return {name}(&n, &x, &n, &x, &n); }}"
    assert traced_with(tmp_path, source, main).counts("shape") == {"DDOT n=1 incx=1 incy=1": 1}


def test_a_copy_of_dlamch_is_no_blind_spot_after_a_failed_dlopen(tmp_path):
    """The loader has then both loaded and unloaded, so every library is looked at again."""
    text = "double dlamch_(void) { return 0; }\ndouble run(void) { return dlamch_(); }"
    library = build_library(tmp_path, "libcopy.so", text, "-O0", "-Wl,-z,now")
    broken = build_library(tmp_path, "broken.so", "void missing(void); void run(void) { missing(); }")
    main = f'#include <dlfcn.h>\nint main(void) {{ dlopen("{broken}", RTLD_NOW); }}'
    app = build_text(tmp_path, main, "reference", "-Wl,--no-as-needed", library)
    assert Traced(tmp_path, app).profile["complete"]
