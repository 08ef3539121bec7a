"""Expected values are LAWN 41's for m=200, n=100, k=50, or come from counting elements."""

import inspect
import math
import random

import pytest

from mkltrace.routines.dense import IntVector
from mkltrace.routines.formulas import FORMULAS
from mkltrace.routines.mkl import CpuRoutine
from mkltrace.routines.signature import Type
from mkltrace.routines.table import signature_of
from tests.support import line, only_call

M, N, K, R = 200, 100, 50, 7


def shape(name, **given):
    """The routine with every argument of its signature."""
    values = {"m": M, "n": N, "k": K, "nrhs": R, "side": "L", "kl": 3, "ku": 5, "rows": M, "cols": N} | given
    args = {}
    for parameter in signature_of(name).parameters:
        if parameter.defines_shape:
            args[parameter.name] = values.get(parameter.name, "N" if parameter.type is Type.CHAR else 1)
    return CpuRoutine.shape_of(name, args)


@pytest.mark.parametrize(
    ("real", "complex_", "real_flops", "complex_flops"),
    [
        ("DGEMM", "ZGEMM", 2_000_000, 8_000_000),
        ("SGEMM_64", "CGEMM3M", 2_000_000, 8_000_000),
        ("DSYMM", "ZHEMM", 8_000_000, 32_000_000),
        ("DSYRK", "ZHERK", 505_000, 2_020_000),
        ("DGEMMT", "CGEMMT", 505_000, 2_020_000),
        ("DSYR2K", "ZHER2K", 1_000_000, 4_000_000),
        ("DTRSM", "CTRMM", 4_000_000, 16_040_000),
        ("DGETRF", "ZGETRF", 1_661_750, 6_677_100),
        ("SPOTRF", "ZPOTRF", 338_350, 1_363_500),
        ("DGETRI", "ZGETRI", 1_323_500, 5_334_000),
        ("DGEQRF", "ZGEQRF", 3_363_800, 13_495_800),
        ("DGETRS", "ZGETRS", R * 19_900, R * 79_800),
        ("DPOTRS", "ZHETRS", R * 20_000, R * 80_400),
        ("DGEMV", "ZGEMV", 40_000, 160_000),
        ("DGER", "ZGERC", 40_000, 160_000),
        ("DSYR", "ZHPR", 10_100, 40_400),
        ("DTRSV", "ZTPMV", 10_000, 40_200),
        ("DAXPY", "ZAXPY", 200, 800),
        ("DSDOT", "ZDOTC", 200, 800),
        ("DSCAL", "ZSCAL", 100, 600),
        ("SSCAL", "ZDSCAL", 100, 200),
        ("DNRM2", "DZNRM2", 200, 400),
        ("DROT", "CSROT", 600, 1200),
        ("DCOPY", "IZAMAX", 0, 0),
        ("GEMM_BF16BF16F32", "DZGEMM", 2_000_000, 4_000_000),
    ],
)
def test_published_counts(real, complex_, real_flops, complex_flops):
    assert (shape(real).flops, shape(complex_).flops) == (real_flops, complex_flops)


@pytest.mark.parametrize(
    ("name", "sizes", "leading_term"),
    [
        ("DGESV", {}, 2 / 3),
        ("DPOSV", {}, 1 / 3),
        ("DSYTRF", {}, 1 / 3),
        ("DSYSV", {}, 1 / 3),
        ("DPOTRI", {}, 2 / 3),
        ("DSYTRI", {}, 2 / 3),
        ("DTRTRI", {}, 1 / 3),
        ("DTRTRS", {"nrhs": 10**4}, 1),
        ("DGETRF", {"n": 2 * 10**4}, 2 - 1 / 3),
        ("DGEQRF", {"n": 2 * 10**4}, 4 - 2 / 3),
        ("DGELQF", {"n": 2 * 10**4}, 4 - 2 / 3),
        ("DORGQR", {"m": 2 * 10**4}, 4 - 2 / 3),
        ("DORGLQ", {"n": 2 * 10**4}, 4 - 2 / 3),
        ("DORMQR", {"m": 2 * 10**4}, 8 - 2),
        ("DORMQR", {"m": 2 * 10**4, "side": "R"}, 8 - 4),
        ("DTRSM", {"m": 2 * 10**4, "side": "R"}, 2),
    ],
)
def test_textbook_leading_terms(name, sizes, leading_term):
    assert shape(name, **dict.fromkeys("mnk", 10**4) | sizes).flops == pytest.approx(leading_term * 1e12, rel=5e-3)


@pytest.mark.parametrize(("m", "n", "kl", "ku"), [(9, 6, 2, 1), (4, 9, 0, 3), (5, 5, 9, 9), (7, 3, 0, 0)])
def test_a_band_counts_its_elements(m, n, kl, ku):
    elements = sum(-ku <= i - j <= kl for i in range(m) for j in range(n))
    assert shape("DGBMV", m=m, n=n, kl=kl, ku=ku).flops == 2 * elements


def test_every_formula_fits_the_arguments_of_its_routines():
    for operation in FORMULAS:
        names = [f"{letter}{operation.upper()}" for letter in ("D", "Z", "ID", "MKL_D")]
        names += [f"{name}_BATCH_STRIDED" for name in names]
        name = next((name for name in names if signature_of(name)), None)
        assert name, operation
        assert shape(name, m=N, nz=N, p=K).flops is not None, name
        assert shape(name, m=N).operand_bytes, name


@pytest.mark.parametrize(
    ("call", "flops"),
    [
        ("DGEMM_BATCH_STRIDED(N,N,2,3,4,@,@,2,8,@,4,12,@,@,2,6,10)", 480),
        ("DGEMM_BATCH(N,N,2,3,4,@,@,2,@,4,@,@,2,1,10)", 480),
        ("DGEMM_BATCH({N,T},{N,N},{2,1},{3,1},{4,1},@,@,{2,1},@,{4,1},@,@,{2,1},2,{10,5})", 490),
        ("DAXPY_BATCH({1,2,3,4,5,...},@,@,{1,1,1,1,1,...},@,{1,1,1,1,1,...},9,{1,1,1,1,1,...})", None),
        ("DGETRF_BATCH_STRIDED(@,@,@,@,@,@,@,@,@)", None),
        ("DGEQRF(200,100,@,200,@,@,-1,0)", None),
        ("DSYEV(V,U,24,@,24,@,@,-1,0)", None),
        ("PDPOTRF(L,16,@,1,1,@,0,nb={4,4},myid={0,1},process_grid={2,2})", None),
        ("DGETRF(0,5,@,1,@,0)", 0),
        ("DGETRF(-3,5,@,1,@,-1)", None),
        ("FFT(dcfi32x32*3,desc:@)", 5 * 1024 * 10 * 3),
        ("FFT(srbo100,desc:@)", round(250 * math.log2(100))),
    ],
)
def test_batches_ffts_and_calls_without_a_figure(call, flops):
    assert only_call(line(call)).shape.flops == flops


def test_operands_are_as_stored():
    transposed = shape("ZGEMM", transa="C")
    assert transposed.operands == {"a": (K, M), "b": (K, N), "c": (M, N)}
    assert transposed.operand_bytes == 16 * (10_000 + 5_000 + 20_000)
    assert shape("SGEMV", trans="T").operands == {"a": (M, N), "x": (M,), "y": (N,)}


def test_a_driver_with_a_nominal_count_has_the_matrices_that_it_is_given():
    assert shape("DSYEVR").operands == {"a": (N, N)}
    assert shape("ZHEGVD").operand_bytes == 16 * 2 * N * N
    assert shape("DGESDD").operands == {"a": (M, N)}
    assert shape("SGELSD").operands == {"a": (M, N), "b": (M, R)}


@pytest.mark.parametrize("operation", sorted(FORMULAS))
def test_whole_columns_of_sizes_give_what_each_shape_gives_alone(operation):
    parameters = inspect.signature(FORMULAS[operation].count_of).parameters
    routine = CpuRoutine.of(f"Z{operation.upper()}", tuple(parameters))
    chance = random.Random(operation)
    letters = "side", "uplo", "trans", "transa", "transb", "vect", "compq", "compz"
    columns = [["L"] * 9 if name in letters else chance.sample(range(1, 50), 9) for name in routine.arg_names]
    assert routine.flops_of_each(columns) == [routine.flops(values) for values in zip(*columns)]


def test_a_polynomial_takes_whole_columns_and_a_comparison_refuses_them():
    products, _ = FORMULAS["syrk"].count_of(n=IntVector([3, 4]), k=10)
    assert products.values == [60, 100]
    with pytest.raises(TypeError):
        FORMULAS["getrf"].count_of(m=IntVector([3, 4]), n=IntVector([4, 3]))
