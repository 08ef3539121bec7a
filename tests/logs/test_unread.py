"""A log without calls is told what its lines are. They are typed, in the form that each library prints."""

import json

import pytest

from mkltrace.reports.failures import why_no_calls
from tests.logs.test_nesting import header
from tests.support import FORMATS, counts, dot, ingest, mkltrace, primitive

STAMP = "[2026-03-02 11:04:09]"
LINES = [
    ("cuBLASLt", f"{STAMP}[cublasLt][731][Trace][cublasLtMatmul] A=0X7F10 Adesc=[type=R_32F rows=96 cols=48 ld=96]"),
    ("hipBLASLt", f"{STAMP}[HIPBLASLT][731][Trace][rocblaslt_matmul] A=0x7f10 Adesc=[type=R_32F rows=96]"),
    ("hipBLASLt", f"{STAMP}[HIPBLASLT][Api][rocblaslt_create] handle[out]=0x7f10"),
    ("hipBLASLt", "hipblaslt-bench --api_method c -m 96 -n 24 -k 48"),
    ("cuSPARSE", f"{STAMP}[CUSPARSE][731][Api][cusparseSpMV] handle=0X7F10"),
    ("cuSOLVER", f"{STAMP}[cuSolverDn][731][Api][cusolverDnDpotrf] n=96"),
    ("rocBLAS", "./rocblas-bench -f gemm -r f32_r -m 96 -n 24 -k 48"),
    ("rocBLAS", "rocblas_sgemm,N,T,96,24,48,1,0x7f10,96"),
]
PROBLEM = "cpu,matmul,ref:any,undef,src:f32::blocked:ab::f0 wei:s8::blocked:ab::f0,,,24x320:320x80"


def remark(operation, fields, component="primitive"):
    return f"onednn_verbose,v1,{component},{operation},{fields}\n"


@pytest.mark.parametrize(("library", "text"), LINES)
def test_the_lines_of_a_library_without_a_dialect_are_named(library, text, loops):
    log = "starting\n" * 20 + f"[1] {text}\n" * 3
    message = f"the log has lines of {library}, whose calls mkltrace does not read"
    assert why_no_calls(ingest(log)) == f"no calls: {message}"
    profile = ingest(dot() + log)
    assert (counts(profile), profile.damaged, profile.warnings) == ({"DDOT": 1}, 0, [message])


@pytest.mark.parametrize("text", ["loading librocblas.so", "[ERROR][cuBLASLt][gemm.cu:12] failed", "a[i][cutoff]"])
def test_a_mere_mention_is_no_such_line(text):
    assert not ingest(text + "\n").diagnostics


def test_onednn_s_reasons_come_with_the_gravest_and_commonest_first():
    log = (
        remark("create:dispatch", f"matmul,{PROBLEM},unsupported isa,src/cpu/a.cpp:9")
        + remark("create:dispatch", f"matmul,{PROBLEM},unsupported datatype combination,src/cpu/b.hpp:68") * 2
        + remark("create:dispatch", "brgemm_matmul,bad tag, or strides,src/cpu/c.cpp:1")
        + remark("create:dispatch", "pattern_matcher,gated_mlp,dnnl_backend", component="graph")
        + remark("create:check", "matmul,dimension src:1 is inconsistent with weights:0,src/common/matmul.cpp:667")
    )
    reasons = (
        "dimension src:1 is inconsistent with weights:0 (matmul); unsupported datatype combination (matmul); "
        "bad tag, or strides (brgemm_matmul); unsupported isa (matmul)."
    )
    done = mkltrace(stdin=header(2) + log)
    assert (done.returncode, done.stderr.endswith(f"{reasons}\n"), "MKL" in done.stderr) == (2, True, False)
    profile = ingest(log + primitive("sum", "4"))
    assert (counts(profile), profile.damaged, profile.notes[0].endswith(reasons)) == ({"sum": 1}, 0, True)


@pytest.mark.parametrize("log", [header(2), primitive("sum", "4", operation="create:cache_miss")])
def test_set_up_lines_of_onednn_get_no_hint_about_mkl(log):
    assert why_no_calls(ingest(log)).startswith("no calls, only oneDNN's")


def test_a_file_of_ours_without_calls_gets_no_hint_about_mkl():
    baseline = json.loads((FORMATS / "baseline-2-openblas.json").read_text()) | {"shapes": []}
    assert why_no_calls(ingest(json.dumps(baseline, indent=2))).startswith("the baseline has no calls")
    assert "the tracer saw" in why_no_calls(ingest('MKLTRACE_CALLS 2\n{"end_ns": 5}\n'))
