"""A call that ends a function is a jump, so the innermost frame is that of whatever has called the function."""

import re
import shutil
import subprocess

import pytest

from tests.support import need
from tests.tracer.support import Traced, build_text, files_of

DECLARATIONS = "double cblas_dnrm2(int, double *, int); double x[9];"
REGION = f"""{DECLARATIONS}
int main(void) {{
    #pragma omp parallel num_threads(2)
    cblas_dnrm2(9, x, 1);
}}"""


def test_a_parallel_region_of_gcc_has_its_line(tmp_path):
    traced = Traced(tmp_path, build_text(tmp_path, REGION, "reference", "-O2", "-fopenmp"))
    ((site, function),) = traced.counts("site", "function")
    assert (site in ("app.c:3", "app.c:4"), function, traced.profile["calls"]) == (True, "main", 2)


def test_one_of_clang_without_lines_has_its_offset(tmp_path):
    (tmp_path / "app.c").write_text(REGION)
    command = [need(shutil.which("clang"), "clang and libomp-dev"), "-O2", "-fopenmp", "app.c", "-o", "app"]
    subprocess.run([*command, files_of("reference")[0]], cwd=tmp_path, check=True)
    ((site, calls),) = Traced(tmp_path, "./app").counts("site").items()
    assert (bool(re.fullmatch(r"app\+0x\w+", site)), calls) == (True, 2)


@pytest.mark.parametrize(
    ("start", "site"),
    [
        ("pthread_t thread; pthread_create(&thread, 0, (void *)work, 0); pthread_join(thread, 0);", "app"),
        ("static pthread_once_t once; pthread_once(&once, work);", "app.c:3"),
    ],
)
def test_a_function_that_the_c_library_calls(tmp_path, start, site):
    source = f"""#include <pthread.h>
        {DECLARATIONS} void work(void) {{ cblas_dnrm2(9, x, 1); }}
        int main(void) {{ {start} }}"""
    assert Traced(tmp_path, build_text(tmp_path, source, "reference", "-O2")).counts("site") == {site: 1}
