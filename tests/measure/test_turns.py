import time

from mkltrace.measure.turns import Turns


def test_the_order_rotates_and_each_turn_is_charged_to_its_candidate(monkeypatch):
    clock, shares = [], []
    monkeypatch.setattr(time, "monotonic_ns", lambda: sum(clock))
    turns = Turns([1, 2, 20], budget_ns=100, on_progress=shares.append)
    for _ in range(2):
        clock.extend(turns.round())  # a candidate's turn takes as long as its number
    assert clock == [1, 2, 20, 2, 20, 1]
    assert (turns.time_left_ns, round(100 * shares[-1])) == (54, 46)
    assert [turns.has_had_its_share(each) for each in (1, 2, 20)] == [False, False, True]


def test_losers_drop_out_unless_they_are_kept():
    turns = Turns([1, 2, 20, 30], budget_ns=100, on_progress=lambda share: None)
    assert turns.drop_losers(lambda ours, theirs: ours > 3 * theirs, kept=[30]) == {20: 1}
    assert list(turns.round()) == [1, 2, 30]
