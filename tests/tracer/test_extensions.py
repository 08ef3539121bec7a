"""The routines that OpenBLAS adds, called as its own header declares them."""

import re
import subprocess

from tests.support import ROOT
from tests.tracer.support import Traced, build_library, build_text, files_of

CALLS = {
    "cblas_domatcopy(CblasRowMajor, CblasTrans, 4, 3, 1, a, 5, b, 6)": "DOMATCOPY R T 4 3 5 6",
    "cblas_zimatcopy(CblasColMajor, CblasConjNoTrans, 4, 3, a, b, 5, 6)": "ZIMATCOPY C R 4 3 5 6",
    "cblas_sgeadd(CblasColMajor, 4, 3, 1, (float *)a, 5, 1, (float *)b, 6)": "SGEADD 4 3 5 6",
    "cblas_zgeadd(CblasRowMajor, 4, 3, a, a, 5, a, b, 6)": "ZGEADD 3 4 5 6",
    "cblas_dgeadd(CblasColMajor, 111, 112, 1, a, 113, 1, b, 114)": "DGEADD 111 112 113 114",
    "cblas_dzsum(4, a, 2)": "DZSUM 4 2",
    "cblas_idmax(4, a, 3)": "IDMAX 4 3",
    "cblas_zdotc(4, a, 2, b, 3)": "ZDOTC 4 2 3",
    'domatcopy_("C", "N", &(int){7}, &(int){2}, a, a, &(int){8}, b, &(int){9})': "DOMATCOPY C N 7 2 8 9",
}


def shapes_of(traced):
    return sorted(re.sub(r"\w+=", "", shape) for shape in traced.counts("shape"))


def test_each_has_its_shape(tmp_path):
    source = (
        f"#include <cblas.h>\nvoid domatcopy_(); double a[20000], b[20000]; int main(void) {{ {';'.join(CALLS)}; }}"
    )
    traced = Traced(tmp_path, build_text(tmp_path, source, "openblas-whole"))
    assert (shapes_of(traced), traced.profile["complete"]) == (sorted(CALLS.values()), True)


def test_the_table_has_every_function_of_its_cblas():
    listing = subprocess.check_output(["nm", "-D", "--defined-only", *files_of("openblas-whole")], text=True)
    table = (ROOT / "mkltrace/tracer/c/routines.inc").read_text()
    assert set(re.findall(r"\bcblas_\w+", listing)) - set(re.findall(r'\{"(cblas_\w+)', table)) == {"cblas_xerbla"}


def test_those_of_releases_that_are_newer_than_debian_s(tmp_path):
    """The prototypes are those of OpenBLAS 0.3.34, whose GEADD takes two transpositions."""
    geadd = (
        "int cblas_dgeadd(int o, int ta, int tc, int m, int n, double x, void *a, int lda, double y, void *c, int ldc)"
    )
    gemm = "void cblas_sbgemm(int o, int ta, int tb, int m, int n, int k, float x, void *a, int lda, void *b, int ldb,"
    gemm += " float y, void *c, int ldc)"
    blas = build_library(tmp_path, "libnewblas.so", f"void dgemm_(void) {{}} {geadd} {{ return ldc; }} {gemm} {{}}")
    main = "cblas_sbgemm(102, 111, 112, 2, 3, 4, 1, 0, 5, 0, 6, 1, 0, 7);"
    main += "return cblas_dgeadd(102, 111, 112, 4, 3, 1, 0, 5, 1, 0, 6);"
    traced = Traced(tmp_path, build_text(tmp_path, f"{geadd}; {gemm}; int main(void) {{ {main} }}", None, blas))
    assert (shapes_of(traced), traced.exit_code) == (["DGEADD 4 3 5 6", "SBGEMM N T 2 3 4 5 6 7"], 6)
    assert {row["name"]: row["flops"] for row in traced.profile["shapes"]}["SBGEMM"] == 2 * 2 * 3 * 4
