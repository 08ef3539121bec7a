import asyncio

import pytest

from mkltrace import region


@pytest.fixture
def printed(monkeypatch, capfd):
    monkeypatch.setenv("MKL_VERBOSE", "1")
    return lambda: capfd.readouterr().out.replace("MKLTRACE_", "").splitlines()


def test_a_generator_is_in_its_region_while_it_runs_and_not_while_it_waits(printed):
    @region("steps")
    def steps():
        print("first", flush=True)
        print((yield 1), flush=True)
        yield 2

    running = steps()
    assert next(running) == 1
    print("outside", flush=True)
    assert running.send("second") == 2
    assert printed() == ["BEGIN steps", "first", "END steps", "outside", "BEGIN steps", "second", "END steps"]
    running.close()


def test_coroutines_that_take_turns_do_not_nest(printed):
    @region("task")
    async def task(result):
        await asyncio.sleep(0)
        return result

    async def both():
        return await asyncio.gather(task(1), task(2))

    assert asyncio.run(both()) == [1, 2]
    assert printed() == ["BEGIN task", "END task"] * 4
