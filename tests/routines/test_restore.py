"""A shape holds only what the routine reads, and is the same from a log and from any saved file."""

import json

import pytest

from mkltrace.model.shape import Routine
from mkltrace.routines.cublas import CublasRoutine
from mkltrace.routines.libraries import routine_class
from mkltrace.storage.load import load_profile
from tests.support import FORMATS, LOGS, ROOT, ingest, line, mkltrace, only_call, saved, unpacked


def gesvx(fact, equed):
    return f"DGESVX({fact},N,20,1,@,20,@,20,@,{equed},@,@,@,20,@,20,@,@,@,@,@,0)"


def laqge(equed):
    return f"DLAQGE(9,9,@,9,@,@,@,@,@,{equed})"


def lascl(type_, kl, ku):
    return f"DLASCL({type_},{kl},{ku},@,@,9,9,@,9,0)"


def shape_of(call):
    return only_call(line(call)).shape


def calls_by_shape(profile):
    return {tally.shape: tally.calls for tally in profile.tallies}


# What the files named *-outputs.json were made from, by a release that kept all seven apart.
CALLS = [
    gesvx("E", "N"),
    gesvx("E", "R"),
    gesvx("F", "R"),
    laqge("N"),
    laqge("B"),
    lascl("G", 77, -88),
    lascl("G", 0, 0),
]


@pytest.mark.parametrize(
    ("template", "unread_with", "read_with"),
    [
        (gesvx("{option}", "{letter}"), "E", "F"),
        ("ZPOSVX({option},L,9,1,@,9,@,9,{letter},@,@,9,@,9,@,@,@,@,@,0)", "N", "F"),
        (lascl("{option}", "{number}", "{number}"), "G", "B"),
        ("DSTEBZ({option},E,9,@,@,{number},{number},@,@,@,9,1,@,@,@,@,@,0)", "V", "I"),
        ("DGESVJ(G,U,{option},9,9,@,9,@,{number},@,9,@,99,0)", "V", "A"),
        ("DLAHQR(0,{option},9,1,9,@,9,@,@,{number},{number},@,9,0)", "0", "1"),
        ("DGEMM_COMPUTE({option},N,9,9,9,@,{number},@,9,@,@,9)", "P", "N"),
    ],
)
def test_an_argument_is_in_the_shape_only_under_the_options_that_read_it(template, unread_with, read_with):
    def distinct_shapes(option):
        calls = (
            template.format(option=option, letter="N", number=1),
            template.format(option=option, letter="R", number=2),
        )
        return len(set(map(shape_of, calls)))

    assert (distinct_shapes(unread_with), distinct_shapes(read_with)) == (1, 2)


def test_a_letter_that_is_only_written_is_in_no_shape():
    assert shape_of(laqge("B")).args == {"m": 9, "n": 9, "lda": 9}
    assert "equed" not in shape_of("PDLAQGE(9,9,@,1,1,@,@,@,@,@,@,B,nb={4,4},myid={0,1},process_grid={2,2})").args


@pytest.mark.parametrize("name", ["baseline-1-outputs.json", "profile-1-outputs.json"])
def test_a_file_with_outputs_in_its_shapes_opens_as_its_log_reads_today(name):
    data, log = (FORMATS / name).read_bytes(), "".join(map(line, CALLS))
    restored = calls_by_shape(load_profile(data, name))
    assert (len(json.loads(data)["shapes"]), len(restored)) == (7, 4)
    assert restored == calls_by_shape(ingest(log))
    assert mkltrace("diff", FORMATS / name, "-", stdin=log).returncode == 0
    assert mkltrace("diff", FORMATS / name, "-", stdin=log + line(laqge("R"))).returncode == 1


@pytest.mark.parametrize(
    "path", [ROOT / "fixtures" / "mixed.log", *sorted(LOGS.glob("*.log"))], ids=lambda path: path.name
)
def test_a_profile_with_sorted_keys_has_the_same_shapes(path):
    profile = ingest(unpacked(path))
    resaved = json.dumps(json.loads(saved(profile)), sort_keys=True)
    assert set(calls_by_shape(load_profile(resaved.encode(), "sorted.json"))) == set(calls_by_shape(profile))


@pytest.mark.parametrize(
    ("library", "name", "order"),
    [
        ("mkl", "CGEBRD_64", "m n lda query"),
        ("mkl", "PSGETRF", "m n ia ja nb process_grid"),
        ("mkl", "NEWROUTINE", "arg1 arg2 arg10"),
        ("mkl", "oneapi::mkl::blas::cgemm_batch", "layout transa transb m n k lda stridea ldb strideb batch_size"),
        ("mkl", "FFT", "precision domain placement split lengths batch"),
        ("mkl", "mkl_sparse_c_mm", "op a_fmt a_dims a_nnz descr layout cols ldx ldy"),
        ("mkl", "mkl_sparse_set_sv_hint", "int a_fmt a_dims op descr calls"),
        ("mkl", "viRngPoisson", "method n"),
        ("onednn", "lrn", "problem dtypes prop alg"),
        ("cublas", "cublasCgeru_v2", "m n incx incy lda"),
        ("cublas", "cublasGemmStridedBatchedEx", "transa m n k Atype lda strideA Btype ldb batchCount computeType"),
        ("other", "solve", "n tolerance"),
    ],
)
def test_arguments_that_first_come_backwards_get_the_routine_s_own_order(library, name, order):
    args = {arg_name: position for position, arg_name in enumerate(order.split(), 1)}
    its_class = routine_class(library, name)
    backwards = its_class.shape_of(name, dict(reversed(args.items())))
    assert list(backwards.args.items()) == list(args.items())
    assert backwards == its_class.shape_of(name, args)


@pytest.mark.parametrize("its_class", [Routine, CublasRoutine])
def test_arguments_of_no_known_order_still_make_one_shape(its_class):
    assert its_class.shape_of("new", {"q": 1, "p": 2}) == its_class.shape_of("new", {"p": 2, "q": 1})
