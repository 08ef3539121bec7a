"""Behind FlexiBLAS and libblastrampoline. Debian has neither, so stand-ins have the functions of their headers."""

import pytest

from tests.tracer.support import Traced, build_library, build_text, files_of

FORWARDER = """
#include <dlfcn.h>
#include <string.h>
static struct { const char *name; void *handle; } backend, *backends[] = {&backend, 0};
void choose(const char *name, const char *file) { backend.name = name, backend.handle = dlopen(file, RTLD_NOW); }
void dgemm_(void) {}
double ddot_(int *n, void *x, int *incx, void *y, int *incy) {
    return ((double (*)())dlsym(backend.handle, "ddot_"))(n, x, incx, y, incy);
}
#ifdef FLEXIBLAS
int flexiblas_current_backend(char *name, size_t size) { return strlen(strncpy(name, backend.name, size)); }
#else
void *lbt_get_config(void) { static void *config[] = {backends}; return config; }
void *lbt_get_forward(const char *name, int bits, int f2c) { return bits == 32 ? dlsym(backend.handle, name) : 0; }
#endif
"""
MAIN = """
void choose(char *, char *); double ddot_();
int main(int count, char **words) {
    double x[9] = {0};
    for (int n = 1; n + 1 < count; n += 2)
        choose(words[n], words[n + 1]), ddot_(&n, x, &(int){1}, x, &(int){1});
}
"""


@pytest.mark.parametrize(("name", "flag"), [("libflexiblas.so", "-DFLEXIBLAS"), ("libblastrampoline.so", "-DLBT")])
def test_a_call_has_the_library_that_is_chosen_at_the_time(tmp_path, name, flag):
    app = build_text(tmp_path, MAIN, None, build_library(tmp_path, name, FORWARDER, flag))
    adapter = build_library(tmp_path, "libflexiblas_openblas-threads.so", "", library="openblas-whole")
    (blis,) = files_of("blis-whole")
    choices = "OPENBLAS-THREADS", adapter, blis, blis
    traced = Traced(tmp_path, app, *choices, env={"OPENBLAS_NUM_THREADS": "1", "BLIS_NUM_THREADS": "3"})
    assert traced.counts("n", "library", "threads") == {(1, "openblas", 1): 1, (3, "blis", 3): 1}
