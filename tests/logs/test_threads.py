from threading import Event, Thread

import pytest

from mkltrace.logs.threads import ordered_map


@pytest.mark.parametrize("size", [1, 1 << 40])
@pytest.mark.parametrize("jobs", [2, 4])
def test_threads_keep_the_order_and_pass_on_an_error(size, jobs):
    results = ordered_map(lambda n: 600 // (300 - n), iter(range(400)), jobs, lambda _: size)
    assert [next(results) for _ in range(300)] == [600 // (300 - n) for n in range(300)]
    with pytest.raises(ZeroDivisionError):
        next(results)


def test_results_come_while_the_next_item_does_not():
    more = Event()

    def items():
        yield from (1, 2)
        assert more.wait(60)
        raise OSError("unreadable")

    results = ordered_map(str, items(), 2, len)
    assert [next(results), next(results)] == ["1", "2"]
    more.set()
    with pytest.raises(OSError, match="unreadable"):
        next(results)


def test_the_caller_s_other_work_is_done_once_and_the_others_go_on_meanwhile():
    has_begun, has_gone_on, waits = Event(), Event(), []

    def items():
        yield 1
        assert has_begun.wait(60)
        yield 2
        has_gone_on.set()
        yield 3

    def meanwhile():
        has_begun.set()
        waits.append(has_gone_on.wait(60))

    assert list(ordered_map(str, items(), 2, len, meanwhile=meanwhile)) == ["1", "2", "3"]
    assert waits == [True]


@pytest.mark.parametrize("allowed", [0, 1])
def test_it_goes_on_with_the_threads_that_can_be_started(allowed, monkeypatch):
    start, permits = Thread.start, iter(range(allowed))

    def start_if_allowed(thread):
        if next(permits, None) is None:
            raise RuntimeError("can't start new thread")
        start(thread)

    monkeypatch.setattr(Thread, "start", start_if_allowed)
    assert list(ordered_map(str, iter(range(9)), 8, len)) == list("012345678")
