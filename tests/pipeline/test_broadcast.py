import pytest

from mkltrace.pipeline.broadcast import broadcast
from mkltrace.pipeline.threads import ordered_map


def test_consumers_take_turns_over_one_pass():
    seen = []

    def consumer(name):
        return lambda items: seen.extend((name, item) for item in items)

    broadcast(iter([0, 1]), [consumer("a"), next, consumer("b")])
    assert seen == [("a", 0), ("b", 0), ("a", 1), ("b", 1)]


def test_an_exception_in_a_consumer_reaches_the_caller_and_unwinds_the_others():
    unwound = []

    def careful(items):
        try:
            list(items)
        finally:
            unwound.append(True)

    with pytest.raises(ZeroDivisionError):
        broadcast([1, 0, 2], [careful, lambda items: [1 / item for item in items]])
    assert unwound == [True]


@pytest.mark.parametrize("size", [1, 1 << 40])
@pytest.mark.parametrize("may_block", [True, False])
def test_threads_keep_the_order_and_pass_on_an_error(size, may_block):
    results = ordered_map(lambda n: 600 // (300 - n), iter(range(400)), 4, lambda _: size, may_block)
    assert [next(results) for _ in range(300)] == [600 // (300 - n) for n in range(300)]
    with pytest.raises(ZeroDivisionError):
        next(results)
