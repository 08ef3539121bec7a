import pytest

from mkltrace.logs.threads import ordered_map


@pytest.mark.parametrize("size", [1, 1 << 40])
@pytest.mark.parametrize("may_block", [True, False])
def test_threads_keep_the_order_and_pass_on_an_error(size, may_block):
    results = ordered_map(lambda n: 600 // (300 - n), iter(range(400)), 4, lambda _: size, may_block)
    assert [next(results) for _ in range(300)] == [600 // (300 - n) for n in range(300)]
    with pytest.raises(ZeroDivisionError):
        next(results)
