"""The elements that the tracer lists as a call's operands, against those that real routines read and write."""

import re
import subprocess
import sys

import pytest

from mkltrace.measure.call_spec import _OPERATIONS
from mkltrace.routines.names import parse_name
from mkltrace.routines.table import routine_names
from tests.support import need
from tests.tracer.guards import build_listing, check_guarded_run, guarded_command, names_with_operands
from tests.tracer.support import PROGRAMS, Traced, build_library, build_text, files_of

# The first three read no array, and the rows that LASWP reads depend on its pivots.
UNLISTED_OPERATIONS = {"lamch", "larnv", "laset", "laswp"}
ONLY_IN_MKL = r"axpby|gemm(3m|tr?)|(dz|sc)gem|i.amin|cblas_[cz]rotg?$|^[cz]dot|cblas_(cs|zd)rot"
ONLY_IN_OPENBLAS = r"(amax|amin|cblas_.dot[cu])$"
WITH_WIDE_INTEGERS = r"(d(gemv|trsm|getrs|gbsv|gelsy|stemr|ormhr)|z(dotc|hpr|posv))(_work|_sub)?_64"


@pytest.fixture(scope="module")
def listing(tmp_path_factory):
    return build_listing(tmp_path_factory.mktemp("listing"))


def ask_the_oracle(listing, pattern, libraries):
    """Return the disagreements, and how many forms were tried."""
    command = [sys.executable, PROGRAMS / "operand_oracle.py", listing, "0", pattern, *libraries]
    *complaints, summary = subprocess.check_output(command, text=True).splitlines()
    return complaints, int(summary.split()[0])


@pytest.mark.usefixtures("mkl_include")
def test_what_is_listed_is_what_the_reference_blas_and_lapack_read_and_write(listing):
    blas, lapack = files_of("reference")
    lapacke = need(next(lapack.parents[1].glob("liblapacke.so.3"), None), "liblapacke")
    complaints, forms = ask_the_oracle(listing, "", [blas, lapack, lapacke])
    assert complaints == []
    assert forms > 900


@pytest.mark.usefixtures("mkl_include")
def test_likewise_for_mkl_s_extensions_its_wide_integers_and_its_complex_results(listing):
    complaints, forms = ask_the_oracle(listing, f"{ONLY_IN_MKL}|{WITH_WIDE_INTEGERS}", files_of("mkl"))
    assert complaints == []
    assert forms > 40


@pytest.mark.usefixtures("mkl_include")
def test_likewise_for_the_extensions_of_openblas(listing):
    complaints, forms = ask_the_oracle(listing, ONLY_IN_OPENBLAS, files_of("openblas-whole"))
    assert complaints == []
    assert forms >= 7


@pytest.mark.usefixtures("mkl_include")
def test_the_tracer_touches_nothing_else_and_nothing_of_an_invalid_call(listing, tmp_path):
    traced = Traced(tmp_path, *guarded_command(listing), options=["--operands", "all"])
    assert traced.exit_code == 0, traced.stderr
    check_guarded_run(traced.profile, traced.stdout)


def test_a_namesake_that_takes_a_number_in_place_of_a_pointer_runs_as_ever(tmp_path):
    source = "int dscal_(int *n, long factor, int *x, int *step) { return *n * factor; } void ddot_(void) {}"
    main = "int dscal_(); int main(void) { int n = 5; return dscal_(&n, 3L, &n, &n); }"
    app = build_text(tmp_path, main, None, build_library(tmp_path, "libsimulation.so", source))
    traced = Traced(tmp_path, app, options=["--operands", "all"])
    assert (traced.exit_code, traced.counts("name")) == (15, {"DSCAL": 1})


def test_every_routine_that_replay_knows_has_its_operands_listed():
    def is_replayed(name):
        precision, operation, _ = parse_name(name)
        is_a_variant = re.search("_(BATCH|COMPUTE|OOP)|^MKL_", name)
        return str(precision).startswith(("single", "double")) and _OPERATIONS.fullmatch(operation) and not is_a_variant

    unlisted = {name.lower() for name in routine_names() if is_replayed(name)} - set(names_with_operands())
    assert {parse_name(name).operation for name in unlisted} == UNLISTED_OPERATIONS
