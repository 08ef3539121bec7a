"""The shape of a call through any interface, against what MKL logs of that very call."""

import re
import subprocess
import sys

import pytest

from tests.support import ROOT, as_json
from tests.tracer.support import PROGRAMS, Traced, counts, files_of, with_mkl_log

ROUTINES = {
    "mkl_cblas.h": r"cblas_(z(g[eb]mv|ger[cu]|gemmt?|h\w+|sy\w+[mk]|t\w+[mv]|axpy)|i?d[a-s]{4}|sgemm_pack)$",
    "mkl_lapacke.h": r"LAPACKE_d(ge(sv|trf|qrf|ls|sdd|svd|ev)|potrf|sy(ev|gvd)|gbsv|pbtrf|orm(qr|lq)|lange|ggev)$",
    "mkl_blas.h": r"^z(dot.|herk|gemm_batch|trsm)$",
    "mkl_trans.h": r"mkl_[dz]omatcopy$",
}


def calls_by_region(profile):
    """MKL also logs the copies and queries that LAPACKE makes, and nothing for a call that cblas rejects."""
    calls = counts(profile, "region", "shape", "info")
    return {call for call in calls if call[0] and not re.search("query|ILAENV", call[1])}


@pytest.mark.parametrize("header", ROUTINES)
def test_the_shape_is_the_one_in_mkl_s_log(tmp_path, header, mkl_include):
    env = {"MKL_LIBRARY": str(files_of("mkl")[0]), "MKL_THREADING_LAYER": "SEQUENTIAL"}
    command = [sys.executable, PROGRAMS / "every_routine.py", header, ROUTINES[header]]
    traced = calls_by_region(Traced(tmp_path, *command, env=env | with_mkl_log(tmp_path / "mkl.log")).profile)
    logged = calls_by_region(as_json(tmp_path / "mkl.log"))

    logged_regions = {region for region, shape, _ in logged if "MATCOPY" not in shape or header == "mkl_trans.h"}
    compared = {call for call in traced if call[0] in logged_regions}
    assert compared - logged == set()
    assert len(compared) == len(logged_regions) > 0.6 * len(traced)


def test_the_table_in_c_is_the_one_that_the_routine_table_gives(mkl_include):
    made = subprocess.check_output([sys.executable, "-m", "tools.tracer_table", mkl_include], cwd=ROOT, text=True)
    is_up_to_date = made == (ROOT / "mkltrace/tracer/c/routines.inc").read_text()
    assert is_up_to_date, "see tools/tracer_table/__main__.py"
