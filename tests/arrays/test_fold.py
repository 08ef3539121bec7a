import gc
import random
import sys
from array import array

import pytest

from mkltrace.model.histogram import bucket_of, unpack
from tests import fuzz


def ints(*values):
    return array("q", values)


def test_times_are_folded_into_their_slots(loops):
    accumulator = loops.arrays.Accumulator()
    slow = accumulator.fold(ints(1, -1, 0), ints(0, 2, 1, 0, 0), ints(10, 7, 99, -1, 30), 8)
    assert array("q", slow) == ints(0, 4)
    rows = accumulator.drain([("a",), ("b",)], tuple)
    assert [row[:-1] for row in rows] == [("a", 1, 0, 7, 7, 7, 49), ("b", 3, 1, 40, 10, 30, 1000)]
    assert unpack(rows[1][-1]) == [(10, 1), (30, 1)]
    assert accumulator.drain([("a",)], tuple) == []


def test_huge_times_do_not_overflow(loops):
    accumulator, huge = loops.arrays.Accumulator(), 2**63 - 1
    accumulator.fold(ints(0), ints(*[0] * 50), ints(*[huge] * 50), huge)
    assert accumulator.drain([()], tuple)[0][:-1] == (50, 0, 50 * huge, huge, huge, 50 * huge**2)


def test_a_time_is_in_its_bucket_on_both_sides_of_every_power_of_two(loops):
    times = ints(*(2**power + step for power in range(63) for step in (-1, 0, 1)))
    accumulator, numbers = loops.arrays.Accumulator(), ints(*range(len(times)))
    accumulator.fold(numbers, numbers, times, 0)
    histograms = [row[-1] for row in accumulator.drain(zip(numbers), tuple)]
    assert list(map(unpack, histograms)) == [[(bucket_of(time_ns), 1)] for time_ns in times]


def test_thousands_of_slots_keep_their_heads(loops):
    accumulator, numbers = loops.arrays.Accumulator(), ints(*range(5000))
    accumulator.fold(numbers, numbers, numbers, 5000)
    assert [(row[0], row[3]) for row in accumulator.drain(zip(numbers), tuple)] == list(zip(numbers, numbers))


def test_an_id_without_a_slot_is_an_error(loops):
    with pytest.raises(IndexError):
        loops.arrays.Accumulator().fold(ints(0), ints(1), ints(5), 0)
    with pytest.raises(IndexError):
        loops.arrays.take(ints(0), ints(1))
    with pytest.raises(IndexError):
        loops.arrays.take(ints(0), ints(-1))


def test_a_slot_without_a_head_is_an_error_as_its_calls_would_be_lost(loops):
    accumulator = loops.arrays.Accumulator()
    accumulator.fold(ints(1), ints(0), ints(5), 0)
    with pytest.raises(IndexError):
        accumulator.drain([("a",)], tuple)


def test_calls_lie_end_to_end_and_an_untimed_one_takes_no_time(loops):
    assert array("q", loops.arrays.starts_in_turn(ints(10, -1, 5, 7), 100)) == ints(100, 110, 110, 115)


def test_sums_and_starts_stop_at_the_largest_integer(loops):
    largest = 2**63 - 1
    assert array("q", loops.arrays.sums(ints(-3, largest), ints(1, 1))) == ints(-2, largest)
    assert array("q", loops.arrays.starts_in_turn(ints(largest, 1, 1), 2)) == ints(2, largest, largest)


def test_the_twins_agree(native):
    chance = random.Random(1)
    for _ in range(60):
        fuzz.compare_folds(native.arrays, chance)
        fuzz.compare_columns(native.arrays, chance)


def test_the_extension_leaks_no_objects(native):
    def exercise():
        for _ in range(300):
            accumulator = native.arrays.Accumulator()
            accumulator.fold(ints(0), ints(0, 0), ints(2**40, 2**41), 0)
            accumulator.drain([(object(),)], tuple)
        gc.collect()  # which also empties Python's lists of free tuples
        return sys.getallocatedblocks()

    settled = exercise()
    assert exercise() - settled < 100
