"""The expected counts are those of the programs that made the logs."""

import pytest

from tests.support import EXPECTED, LOGS, counts, ingest


def read_log(name):
    return ingest((LOGS / name).read_bytes())


@pytest.mark.parametrize("name", [name for name, expected in EXPECTED.items() if "calls" in expected])
def test_every_call_and_nanosecond_is_counted(name, loops):
    profile = read_log(name)
    assert (counts(profile), profile.total.time_ns) == (EXPECTED[name]["calls"], EXPECTED[name]["time_ns"])
    assert profile.damaged == 0
    assert not any("arg1" in tally.shape.args for tally in profile.tallies)


@pytest.mark.parametrize("name", [name for name, expected in EXPECTED.items() if "made" in expected])
def test_a_torn_log_invents_nothing_and_owns_up(name, loops):
    profile, expected = read_log(name), EXPECTED[name]
    assert sorted(counts(profile)) == expected["names"]
    assert expected["at_least"] <= profile.total.calls <= expected["made"]
    assert profile.damaged == 1


def test_junk_strides_make_no_shapes():
    assert {tally.shape.describe() for tally in read_log("mkl2026-fft-repeat.log").tallies} == {
        "double complex forward in-place 64",
        "double complex forward in-place 2x3x2x3x2x3x2",
    }


def test_raw_characters_are_arguments():
    shapes = [tally.shape for tally in read_log("mkl2026-odd-chars.log").tallies if tally.shape.name == "DLACPY"]
    assert {shape.args.get("uplo") for shape in shapes} == {"A", " ", ",", ")", "\n", "\\xff", None}
    assert {shape.args.get("ldb") for shape in shapes} == {2, None}


def test_errors_and_info_are_counted():
    profile = read_log("mkl2026-lapack.log")
    assert sorted(failure.name for failure in profile.failures.elements()) == ["DGEMM", "DGEMM", "DGETRF"]
    failed = {(tally.shape.name, tally.context.info) for tally in profile.tallies if tally.context.info}
    assert failed == {("DGETRF", 1), ("DPOTRF", 3), ("DGETRF", -4)}


def test_pytorch_s_layers_are_found_in_their_regions():
    """tools/record_pytorch.py: three steps of two convolutions and two linear layers, on a batch of 8."""
    tallies = [tally for tally in read_log("mkl2024-onednn3.12-torch.log").tallies if tally.shape.name != "reorder"]
    assert {(tally.context.region, tally.shape.name, tally.calls, tally.shape.flops) for tally in tallies} == {
        ("features", "convolution", 3, 2 * 8 * 16 * 32 * 32 * 3 * 3 * 3),
        ("features", "convolution", 3, 2 * 8 * 32 * 16 * 16 * (16 // 2) * 3 * 3),
        ("classifier", "SGEMM", 3, 2 * 8 * 8192 * 64),
        ("classifier", "SGEMM", 3, 2 * 8 * 64 * 10),
    }
