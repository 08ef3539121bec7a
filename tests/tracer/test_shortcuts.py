"""The tracer remembers stacks, and tells short times by the processor's counter. Neither may change what it records."""

import pytest

from tests.tracer.support import Traced, build

CLOCK_ERROR_NS = 500  # five times what the tracer allows itself


@pytest.mark.parametrize("arguments", [[], ["with frames that change their sizes"]])
def test_stacks_that_begin_alike_in_the_same_places_are_told_apart(tmp_path, arguments):
    traced = Traced(tmp_path, build(tmp_path, "paths.c", "reference"), *arguments)

    def turns_of(stack):
        functions = [frame.split()[0] for frame in traced.profile["stacks"][stack]]
        return "".join({"left": "0", "right": "1"}.get(function, "") for function in functions)

    found = [
        (f"{path:b}", "1" + turns_of(stack), calls) for (path, stack), calls in traced.counts("incx", "stack").items()
    ]
    assert sorted(found) == [(f"{path:b}", f"{path:b}", 8) for path in range(32, 64)]


def test_every_call_starts_and_ends_when_the_kernel_s_clock_says(tmp_path):
    library = build(tmp_path, "brackets.c", None, "-DLIBRARY", "-shared", "-fPIC", output="libslow.so")
    traced = Traced(tmp_path, build(tmp_path, "brackets.c", None, library), options=["--log", "calls.log"])
    lines = (tmp_path / "calls.log").read_text().splitlines()
    calls = [map(int, line.split()) for line in lines if line[0].isdigit()]
    brackets = [map(int, line.split()) for line in traced.stdout.splitlines()]
    assert len(calls) == 20_000

    # The log counts from an origin that it does not tell. One origin must fit all the calls.
    earliest_origins_ns, latest_origins_ns = [], []
    for (_, start_ns, time_ns), (before_ns, entry_ns, exit_ns, after_ns) in zip(calls, brackets, strict=True):
        end_ns = start_ns + time_ns
        earliest_origins_ns += [before_ns - start_ns, exit_ns - end_ns]
        latest_origins_ns += [entry_ns - start_ns, after_ns - end_ns]
    assert max(earliest_origins_ns) <= min(latest_origins_ns) + CLOCK_ERROR_NS


def test_shapes_stay_apart_that_a_linear_hash_would_join(tmp_path):
    traced = Traced(tmp_path, build(tmp_path, "far_apart.c", "reference"), options=["--operands", "off"])
    assert traced.counts("m", "ldc") == {(486, 3000): 1, (100, 3777): 1}
