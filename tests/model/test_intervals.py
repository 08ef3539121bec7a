import random

import pytest

from mkltrace.model.intervals import Timing, is_clear_loser, is_clearly_faster


def test_the_interval_of_a_median_is_that_of_the_sign_test():
    """Its tables give ranks 6 and 15 for 20 samples, at 95%."""
    timing = Timing.of(range(1, 21))
    assert (timing.time_ns, timing.low_ns, timing.high_ns) == (10.5, 6, 15)


@pytest.mark.parametrize(
    ("runs", "slowness", "contenders", "wins"),
    [
        (1, 9, 1, False),
        (2, 9, 8, True),
        (3, 1.6, 8, True),
        (3, 1.1, 1, False),  # by chance once in 20
        (4, 1.1, 1, True),  # once in 70
        (4, 1.1, 8, False),
        (6, 1.1, 8, True),  # once in 924, for each of the 8
        (15, 1.02, 1, False),
    ],
)
def test_a_narrow_lead_needs_more_runs_the_more_contenders_there_are(runs, slowness, contenders, wins):
    fast = [1000 + run for run in range(runs)]
    assert is_clearly_faster(fast, [slowness * each for each in fast], contenders) == wins


def test_equal_candidates_on_a_noisy_machine_seldom_have_a_winner_in_any_round():
    chance = random.Random(0)

    def has_a_winner():
        control, *contenders = ([chance.lognormvariate(0, 0.25) for _ in range(15)] for _ in range(6))
        return any(is_clearly_faster(each[:runs], control[:runs], 5) for each in contenders for runs in range(2, 16))

    assert sum(has_a_winner() for _ in range(400)) <= 400 / 20


@pytest.mark.parametrize(("samples", "loses"), [([40], True), ([20], False), ([16, 17, 18], True), ([9, 17], False)])
def test_a_clear_loser_is_far_behind_or_behind_in_every_run(samples, loses):
    assert is_clear_loser(samples, [10, 10, 10]) == loses
