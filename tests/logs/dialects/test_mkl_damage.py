import json

import pytest
from hypothesis import assume, example, given
from hypothesis import strategies as st

from tests.support import BANNER, POINTER, counts, dot, gemm, ingest, line, only_call

pytestmark = pytest.mark.usefixtures("loops")

CALL = gemm(12, time="1.66ms")
FFT = line("FFT(dcfi64,input_strides:{0,1},tLim:1,desc:@)")
# What is left when a launcher cuts one such line and goes on with the end of another.
LACKS_A_LETTER = CALL.replace("DGEMM", "DGMM")
HAS_A_LETTER_TWICE = CALL.replace("DGEMM", "DGEEMM")
LACKS_AN_ARGUMENT = CALL.replace(f"{POINTER},{POINTER},12", f"{POINTER},12", 1)


@pytest.mark.parametrize(
    "text",
    [
        "\r 50%|#####     | 1/2" + CALL,
        "> > " + CALL,
        CALL.replace("1.66ms", "**1.66ms**"),
        CALL.replace("1.66ms", "1,66ms"),
        CALL.replace(" ", "\N{NO-BREAK SPACE}"),
        CALL.replace("MKL_VERBOSE", "\x1b[01;31m\x1b[KMKL_VERBOSE\x1b[m\x1b[K"),
        CALL.replace("DGEMM", "\x1b[1mDGEMM\x1b[0m"),
        f'<stdout rank="0">{CALL.rstrip()}&#010;\0</stdout>\n',
        json.dumps({"cells": [{"outputs": [{"text": ["solving\n", CALL]}]}]}, indent=1),
        CALL[:60] + "\n" + CALL[60:],
        "# " + CALL[:40] + "\n# " + CALL[40:80] + "\n# " + CALL[80:],
        CALL.replace(" 1.66ms", "\n1.66ms"),
        CALL.replace(" Dyn", "\nDyn"),
        CALL.partition(" CNR")[0] + "[1] other output\n",
        CALL.removeprefix("MKL_VERB"),
    ],
)
def test_a_readable_call_counts_whatever_surrounds_it(text):
    call = only_call(text)
    assert (call.shape, call.time_ns) == (only_call(CALL).shape, 1_660_000)


def test_all_calls_on_one_line_count_each_with_its_rank():
    profile = ingest("[0] " + dot().partition("Dyn")[0] + "[1] " + CALL)
    assert {(tally.shape.name, tally.context.rank) for tally in profile.tallies} == {("DDOT", 0), ("DGEMM", 1)}
    assert ingest(json.dumps({"text": BANNER + CALL * 3})).total.calls == 3


@pytest.mark.parametrize(
    "text",
    [
        "export MKL_VERBOSE=1",
        "MKL_VERBOSE is set to 1",
        "Set MKL_VERBOSE",
        "MKL_VERBOSE = 1",
        "MKL_VERBOSE 1",
        "MKL_VERBOSE_OUTPUT_FILE=x",
        "MKL_VERBOSE WARNING: Unable to open verbose output file.",
        "MKL_VERBOSE Detected GPU0 Some_GPU Backend:Level_Zero VE:96 Stack:2 maxWGsize:512",
        "mkl-service + Intel(R) MKL: THREADING LAYER: (null)",
        "is_verbose,1,2",
        "Done!  Have a nice day",
    ],
)
def test_a_mention_of_the_variable_is_no_damage(text):
    profile = ingest(text + "\n" + dot())
    assert (profile.damaged, profile.total.calls) == (0, 1)


@pytest.mark.parametrize("call", [CALL, FFT])
def test_a_line_cut_anywhere_is_either_counted_in_full_or_damaged(call):
    readable = call.index(" CNR")
    whole = only_call(call)
    for size in range(len("MKL_VERBOSE"), len(call)):
        profile = ingest(call[:size])
        found = [(tally.shape, tally.time_ns) for tally in profile.tallies]
        if size >= readable:
            assert (found, profile.damaged) == ([(whole.shape, whole.time_ns)], 0), size
        else:
            assert (found, profile.damaged) == ([], 1), size


@pytest.mark.parametrize(
    "text",
    [
        CALL.partition("ms")[0] + "step 2\n",
        CALL[:50] + " 5.00us CNR:OFF Dyn:1 FastMM:1\n",
        CALL[:50] + "[1] " + CALL[70:],
        CALL[:50] + FFT[30:],
        FFT[:40] + CALL[60:],
        CALL[60:],
        gemm(time="99999999999.00s"),
        "MKL_VERBOSE BEGIN mkl_sparse_order(A:[null])\n",
        line("END mkl_sparse_order()"),
    ],
)
def test_what_cannot_be_read_is_damage(text):
    profile = ingest(dot(), text, dot())
    assert (counts(profile), profile.damaged, profile.damage[0][:2]) == ({"DDOT": 2}, 1, ("app.log", 2))


def test_the_rest_of_a_torn_line_is_not_damage_again():
    profile = ingest("[0] " + CALL[:16] + "[1] " + dot(), "[1] " + dot(), "[0] " + CALL[16:])
    assert (counts(profile), profile.damaged) == ({"DDOT": 2}, 1)


def test_a_torn_log_gets_no_routine_or_shape_from_a_splice():
    torn = CALL[:30] + dot()
    profile = ingest(torn, LACKS_A_LETTER + LACKS_AN_ARGUMENT, line("DBRANDNEW(3,@)"))
    assert (counts(profile), profile.damaged) == ({"DDOT": 1, "DBRANDNEW": 1}, 3)


@given(st.lists(st.integers(60, 700), min_size=2, max_size=12), st.booleans())
@example([60, 60, 366, 697], False)
@example([60, 60, 60, 60, 60, 60, 79, 567, 700, 285], False)
def test_a_launcher_that_tears_lines_loses_no_call_silently(sizes, tagged):
    streams = [(dot(7) + CALL + FFT) * 5, (FFT + CALL + dot(7)) * 5]
    log = ""
    for turn, size in enumerate([*sizes, 10**6, 10**6]):
        rank = turn % 2
        tag = f"[{rank}] " if tagged else ""
        block, streams[rank] = streams[rank][:size], streams[rank][size:]
        log += "".join(tag + part for part in block.splitlines(keepends=True))
    assume("MKL_VERBOSE  " not in log)  # that splice is just how MKL 2026 prints ScaLAPACK
    profile = ingest(log)
    assert set(counts(profile)) <= {"DDOT", "DGEMM", "FFT"}
    assert profile.total.calls == 30 or (profile.total.calls < 30 and profile.damaged)


@pytest.mark.parametrize("spliced", [HAS_A_LETTER_TWICE, LACKS_AN_ARGUMENT])
def test_a_splice_of_a_routine_that_the_log_has_shown_is_damage_even_with_no_other(spliced):
    for profile in ingest(CALL + spliced), ingest(CALL, spliced):
        assert (counts(profile), profile.damaged) == ({"DGEMM": 1}, 1)


def test_lapacke_s_own_error_names_its_function():
    (failure,) = ingest(dot() * 20 + "Wrong parameter 5 in LAPACKE_dgetrf_work\n").failures
    assert failure == ("LAPACKE_dgetrf_work", "Wrong parameter 5 in LAPACKE_dgetrf_work")
