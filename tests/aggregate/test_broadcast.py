import pytest

from mkltrace.aggregate.broadcast import broadcast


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
