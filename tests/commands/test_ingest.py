import gzip
import random
from concurrent.futures import ProcessPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mkltrace.commands.ingest import ingest_paths, limit_shapes
from mkltrace.files import blocks
from mkltrace.model.options import IngestOptions, Window
from mkltrace.model.selection import Selection
from tests.samples import PIECES, mutated_log, pieces
from tests.support import counts, dot, gemm, in_blocks, ingest, saved


@given(pieces)
def test_calls_banners_damage_and_other_output_account_for_all_input(loops, chosen):
    profile = ingest("".join(chosen))
    banners = sum(count for banner, count in profile.banners.items() if "MKL" in banner.version)
    assert profile.total.calls == sum(PIECES[piece].calls for piece in chosen)
    assert banners == sum(PIECES[piece].banners for piece in chosen)
    assert profile.damaged == sum(PIECES[piece].damaged for piece in chosen)
    assert profile.lines == "".join(chosen).count("\n")


@given(pieces, st.integers(1, 300))
def test_the_result_does_not_depend_on_where_blocks_end(loops, chosen, size):
    log = "".join(chosen)
    assert saved(ingest(*in_blocks(log, size))) == saved(ingest(log))


@given(st.integers(0, 10**6), st.integers(1, 300))
def test_nor_does_it_for_mutated_logs(seed, size):
    log = b"\n" + mutated_log(random.Random(seed))
    if b"i!" in log:  # a torn record of cuBLAS may end many lines later, and is in the region of its batch's start
        log = log.replace(b"MKLTRACE_", b"")
    assert saved(ingest(*in_blocks(log, size))) == saved(ingest(log))


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("more", [{}, {"window": Window(warmup=1, skip=30, max_calls=400)}, {"max_shapes": 5}])
def test_the_result_is_the_same_for_any_number_of_jobs(write, monkeypatch, pack, more):
    monkeypatch.setattr(blocks, "BLOCK_SIZE", 2000)
    chance = random.Random(1)
    logs = ["".join(chance.choices([*PIECES, *map(gemm, range(1, 9))], k=300)) for _ in range(5)]
    paths = [str(write(f"{i}.log", pack(log.encode()))) for i, log in enumerate(logs)]
    one, two, seven = (saved(ingest_paths(paths, IngestOptions(jobs=jobs, **more))) for jobs in (1, 2, 7))
    assert one == two == seven


def test_worker_processes_give_the_same_result_and_name_an_unreadable_file(write, tmp_path):
    paths = [str(write(f"{i}.log", "".join(PIECES))) for i in range(3)] + [str(tmp_path / "gone.log")]
    with ProcessPoolExecutor(2) as executor:
        profile = ingest_paths(paths, IngestOptions(), executor=executor)
    assert saved(profile) == saved(ingest_paths(paths, IngestOptions()))
    assert (profile.total.calls, profile.problems) == (24, [f"{paths[-1]}: No such file or directory"])


def test_the_slowest_calls_are_truly_the_slowest_with_their_lines(loops):
    times = random.Random(1).choices(range(1, 400), k=3000)
    lines = [dot(time=f"{time}ns") for time in times]
    profile = ingest(*map("".join, in_blocks(lines, 70)), slowest=25)
    expected = sorted((-time, number) for number, time in enumerate(times, 1))[:25]
    assert [(-call.time_ns, call.line) for call in profile.slowest] == expected


def test_shapes_past_the_limit_fold_into_a_row_per_routine_and_totals_stay_exact():
    profile = limit_shapes(ingest(*map(dot, range(1, 9)), dot(1), gemm(), max_shapes=3), 3)
    assert counts(profile) == {"DDOT": 9, "DGEMM": 1}
    assert [(tally.shape.describe(), tally.calls) for tally in profile.tallies] == [
        ("n=1 incx=1 incy=1", 2),
        ("n=2 incx=1 incy=1", 1),
        ("n=3 incx=1 incy=1", 1),
        ("(other shapes)", 5),
        ("(other shapes)", 1),
    ]
    assert "--max-shapes" in profile.warnings.pop()


def test_routines_that_are_left_out_do_not_use_up_the_limit():
    profile = ingest(*map(dot, range(1, 9)), gemm(3), gemm(4), max_shapes=2, selection=Selection(only=("dgemm",)))
    assert [tally.shape.args.get("n") for tally in limit_shapes(profile, 2).tallies] == [3, 4]
