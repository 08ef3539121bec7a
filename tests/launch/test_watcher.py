import json
import os
import sys

from mkltrace.launch.watcher import MAX_SAMPLES, History, RunningTotal
from mkltrace.model.profile import Sample
from tests.support import dot, mkltrace

GONE = 2**30  # above any real id


def total_of(*looks):
    total = RunningTotal()
    for look in looks:
        total.add(look)
    return total


def test_without_a_counter_there_is_no_total():
    assert total_of({}, {}).total is None


def test_threads_that_ended_keep_their_part_and_take_no_memory():
    total = total_of(*({GONE + step: 5, GONE + step + 1: 2} for step in range(1000)))
    assert (total.total, len(total._last_by_id)) == (5002, 2)


def test_a_live_thread_that_one_look_missed_counts_once():
    assert total_of({os.getpid(): 5}, {}, {os.getpid(): 7}).total == 7


def test_an_id_that_is_used_again_counts_again():
    assert total_of({GONE: 5}, {GONE: 2}).total == 7


def test_the_history_is_bounded_and_keeps_its_peak():
    history = History()
    for step in range(20_000):
        history.add(Sample(step * 50_000_000, 999 if step == 777 else 1, step))
    assert MAX_SAMPLES // 2 <= len(history.samples) <= MAX_SAMPLES
    assert (max(sample.memory_bytes for sample in history.samples), history.samples[-1].calls) == (999, 19_999)


def test_the_peak_memory_is_that_of_the_program_however_briefly_it_holds_it():
    ballast = b"x" * 300_000_000  # whoever starts mkltrace may be larger than the program
    program = f"len(b'x' * 200_000_000); print({dot()!r}, end='')"
    done = mkltrace("run", "--format", "json", "--", sys.executable, "-c", program)
    del ballast
    assert 200e6 < json.loads(done.stderr)["runs"][0]["peak_memory_bytes"] < 250e6
