"""Expected values are from the BLAS and LAPACK manuals."""

from pathlib import Path

import pytest

from mkltrace.routines.signature import Parameter, Role, Type
from mkltrace.routines.table import TABLE_PATH, encode_row, routine_names, signature_of


def extents(name, **args):
    """The allocated dimensions of each array of a call."""
    arrays = [parameter for parameter in signature_of(name).parameters if parameter.role is Role.ARRAY]
    return {array.name: tuple(eval(dimension, args) for dimension in array.extent) for array in arrays}


def test_each_parameter_has_a_type_and_a_role():
    assert signature_of("ZHEEV").parameters == (
        Parameter("jobz", Type.CHAR, Role.OPTION),
        Parameter("uplo", Type.CHAR, Role.OPTION),
        Parameter("n", Type.INT, Role.SIZE),
        Parameter("a", Type.COMPLEX128, Role.ARRAY, is_written=True, extent=("lda", "n")),
        Parameter("lda", Type.INT, Role.LEADING_DIMENSION),
        Parameter("w", Type.DOUBLE, Role.ARRAY, is_written=True, extent=("n",)),
        Parameter("work", Type.COMPLEX128, Role.WORKSPACE, is_written=True, extent=("max(1,lwork)",)),
        Parameter("lwork", Type.INT, Role.WORKSPACE_SIZE),
        Parameter("rwork", Type.DOUBLE, Role.WORKSPACE, is_written=True, extent=("max(1,3*n-2)",)),
        Parameter("info", Type.INT, Role.OUTPUT, is_written=True),
    )


@pytest.mark.parametrize(
    ("name", "args", "expected"),
    [
        ("DDOT", {"n": 5, "incx": 2, "incy": -1}, {"x": (9,), "y": (5,)}),
        ("SSPMV", {"n": 4, "incx": 1, "incy": 1}, {"ap": (10,), "x": (4,), "y": (4,)}),
        ("CGEMV", {"trans": "C", "m": 3, "n": 5, "lda": 4, "incx": 1, "incy": 2}, {"a": (4, 5), "x": (3,), "y": (9,)}),
        (
            "DGEMM",
            {"transa": "T", "transb": "N", "m": 2, "n": 3, "k": 5, "lda": 7, "ldb": 8, "ldc": 9},
            {"a": (7, 2), "b": (8, 3), "c": (9, 3)},
        ),
        ("ZTRSM", {"side": "R", "m": 2, "n": 3, "lda": 7, "ldb": 8}, {"a": (7, 3), "b": (8, 3)}),
        ("DGETRF", {"m": 9, "n": 4, "lda": 10}, {"a": (10, 4), "ipiv": (4,)}),
        (
            "DGESDD",
            {"jobz": "S", "m": 9, "n": 4, "lda": 9, "ldu": 9, "ldvt": 4},
            {"a": (9, 4), "s": (4,), "u": (9, 4), "vt": (4, 4)},
        ),
    ],
)
def test_an_array_has_its_extent(name, args, expected):
    assert extents(name, **args) == expected


def test_an_extent_that_holds_for_only_some_options_is_left_unknown():
    """The manual has (LDV,K) if STOREV is C, and two other pairs if it is R."""
    (v,) = (parameter for parameter in signature_of("DLARFB").parameters if parameter.name == "v")
    assert (v.role, v.extent) == (Role.ARRAY, ())


def test_every_row_is_found_and_decodes_whole():
    _comment, *rows = Path(TABLE_PATH).read_text().splitlines()
    assert [encode_row(name, signature_of(name)) for name in routine_names()] == rows


@pytest.mark.parametrize("name", ["DGEM", "DGEMMM", "ZZZZ", "dgemm"])
def test_a_name_that_is_only_close_has_no_signature(name):
    assert signature_of(name) is None
