"""Whole races on simulated times."""

import random
from types import SimpleNamespace

import pytest

from mkltrace.measure.tune.lines import Setting
from mkltrace.measure.tune.race import entrants, race
from mkltrace.measure.tune.trials import Trial
from mkltrace.model.intervals import is_clearly_faster
from mkltrace.model.tuning import Tuned, winner_among

NOISES = {
    "quiet": lambda chance: chance.lognormvariate(0, 0.05),
    "loud": lambda chance: chance.lognormvariate(0, 0.25),
    "spikes": lambda chance: chance.lognormvariate(0, 0.02) * (2 if chance.random() < 0.2 else 1),
}


def raced(factors, noise, chance):
    """Return the winner's index among candidates that take so many times the program's time, and the runs of each."""
    as_is, candidates = Trial(Setting()), [Trial(Setting({"N": str(index)})) for index in range(len(factors))]
    factor_of = {as_is: 1, **dict(zip(candidates, factors))}

    def take_turn(trial):
        trial.samples_ns.append(1e9 * factor_of[trial] * noise(chance))
        return True

    take_turn(as_is)
    race(as_is, candidates, take_turn, 10**12)
    results = [Tuned([], each.setting.describe(), "", each.samples_ns) for each in [*candidates, as_is]]
    winner = winner_among(results)
    return winner and results.index(winner), [len(each.samples_ns) for each in results]


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize("count", [1, 6])
def test_at_most_one_in_twenty_races_of_equals_has_a_winner(noise, count):
    chance = random.Random(1)
    winners = [raced([1] * count, NOISES[noise], chance)[0] for _ in range(300)]
    assert len(winners) - winners.count(None) <= 15


def test_a_gain_of_a_fifth_is_found_among_equals():
    chance = random.Random(1)
    winners = [raced([1, 0.8, 1, 1], NOISES["quiet"], chance)[0] for _ in range(100)]
    assert winners.count(1) >= 95


def test_clear_losers_are_stopped_early_and_a_clear_winner_ends_the_race():
    assert raced([5, 0.1, 0.25], lambda chance: 1, None) == (1, [1, 3, 2, 4])


def test_the_last_of_the_budget_goes_to_the_leaders(monkeypatch):
    trials = as_is, *candidates = [Trial(Setting({"N": str(index)})) for index in range(8)]
    factor_of = dict(zip(trials, [1, 0.99, 0.98, 0.8, 0.97, 0.96, 0.95, 0.94]))
    chance = random.Random(1)

    def clock_ns():
        return sum(sum(each.samples_ns) for each in trials)

    def take_turn(trial):
        trial.samples_ns.append(1e9 * factor_of[trial] * chance.uniform(0.93, 1.07))
        return True

    monkeypatch.setattr("mkltrace.measure.turns.time", SimpleNamespace(monotonic_ns=clock_ns))
    race(as_is, candidates, take_turn, 30 * 10**9)
    assert clock_ns() <= 30e9
    assert is_clearly_faster(candidates[2].samples_ns, as_is.samples_ns, contenders=7)


def test_a_short_budget_goes_to_those_that_were_fastest_when_traced():
    traced_ns = {"slow": 12, "fast": 5, "middle": 8}
    assert entrants(10, traced_ns, 1000) == ["fast", "middle", "slow"]
    assert entrants(10, traced_ns, 100) == ["fast", "middle"]
    assert entrants(10, traced_ns, 1) == ["fast"]
