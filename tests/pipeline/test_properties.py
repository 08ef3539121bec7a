import gzip
import random
from concurrent.futures import ProcessPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mkltrace.model.selection import Selection
from mkltrace.model.shape import FOLDED
from mkltrace.pipeline.options import Options, Window
from mkltrace.pipeline.read import limit_shapes, read_paths
from mkltrace.sources import files
from tests import fuzz
from tests.support import BANNER, counts, dot, gemm, line, read, saved

# What a piece of a log adds: calls, banners, damaged lines.
PIECES = {
    gemm(9, time="3.10ms"): (1, 0, 0),
    "[1] " + dot(): (1, 0, 0),
    "busy " + dot(time="37ns").rstrip() + dot(): (2, 0, 0),
    line("DLACPY(\n,2,2,@,2,@,2)"): (1, 0, 0),
    "MKL_VERBOSE BEGIN mkl_sparse_order(A:[null])\n" + line("END mkl_sparse_order()"): (1, 0, 0),
    "dnnl_verbose,exec,cpu,sum,jit,undef,src_f32::blocked:a:f0,,,16,0.5\n": (1, 0, 0),
    "I! cuBLAS (v1.0) function int cublasX(int) called:\ni!  n: type=int; val=1\ni!Process=1; Thread=1; GPU=0\n": (
        1,
        0,
        0,
    ),
    BANNER: (0, 1, 0),
    BANNER.replace(" lp64", "\n lp64"): (0, 1, 0),
    gemm()[:40] + "\n": (0, 0, 1),
    gemm().replace(",8)", ",?!)"): (0, 0, 1),
    "MKLTRACE_BEGIN solve\n": (0, 0, 0),
    "MKLTRACE_END solve\n": (0, 0, 0),
    "iteration 7\n": (0, 0, 0),
    "\n": (0, 0, 0),
}
pieces = st.lists(st.sampled_from(list(PIECES)), max_size=25)
REAL_LINES = fuzz.real_lines()


@given(pieces)
def test_calls_banners_damage_and_other_output_account_for_all_input(loops, chosen):
    profile = read("".join(chosen))
    banners = sum(count for banner, count in profile.banners.items() if "MKL" in banner.version)
    assert [profile.total.calls, banners, profile.damaged] == [sum(PIECES[p][i] for p in chosen) for i in range(3)]
    assert profile.lines == "".join(chosen).count("\n")


@given(pieces, st.integers(1, 300))
def test_the_result_does_not_depend_on_where_blocks_end(loops, chosen, size):
    log = "".join(chosen)
    assert saved(read(*(log[i : i + size] for i in range(0, len(log), size)))) == saved(read(log))


@given(st.integers(0, 10**6), st.integers(1, 300))
def test_nor_does_it_for_mutated_logs(seed, size):
    log = b"\n" + fuzz.mutated_log(random.Random(seed), REAL_LINES)
    assert saved(read(*(log[i : i + size] for i in range(0, len(log), size)))) == saved(read(log))


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("more", [{}, {"window": Window(warmup=1, skip=30, max_calls=400)}, {"max_shapes": 5}])
def test_the_result_is_the_same_for_any_number_of_jobs(write, monkeypatch, pack, more):
    monkeypatch.setattr(files, "BLOCK", 2000)
    chance = random.Random(1)
    logs = ["".join(chance.choices([*PIECES, *map(gemm, range(1, 9))], k=300)) for _ in range(5)]
    paths = [str(write(f"{i}.log", pack(log.encode()))) for i, log in enumerate(logs)]
    assert len({saved(read_paths(paths, Options(jobs=jobs, **more))) for jobs in (1, 2, 7)}) == 1


def test_worker_processes_give_the_same_result_and_name_an_unreadable_file(write, tmp_path):
    paths = [str(write(f"{i}.log", "".join(PIECES))) for i in range(3)] + [str(tmp_path / "gone.log")]
    with ProcessPoolExecutor(2) as executor:
        profile = read_paths(paths, Options(), executor=executor)
    assert saved(profile) == saved(read_paths(paths, Options()))
    assert (profile.total.calls, profile.problems) == (24, {f"{paths[-1]}: No such file or directory"})


def test_the_slowest_calls_are_truly_the_slowest_with_their_lines(loops):
    times = random.Random(1).choices(range(1, 400), k=3000)
    lines = [dot(time=f"{time}ns") for time in times]
    profile = read(*("".join(lines[i : i + 70]) for i in range(0, len(lines), 70)), slowest=25)
    expected = sorted((-time, number) for number, time in enumerate(times, 1))[:25]
    assert [(-call.time_ns, call.line) for call in profile.slowest] == expected


def test_shapes_past_the_limit_fold_into_a_row_per_routine_and_totals_stay_exact():
    profile = limit_shapes(read(*map(dot, range(1, 9)), dot(1), gemm(), max_shapes=3), 3)
    assert counts(profile) == {"DDOT": 9, "DGEMM": 1}
    assert [(t.shape.args.get("n", FOLDED), t.calls) for t in profile.tallies] == [
        (1, 2),
        (2, 1),
        (3, 1),
        (FOLDED, 5),
        (FOLDED, 1),
    ]
    assert "--max-shapes" in profile.warnings.pop()


def test_routines_that_are_left_out_do_not_use_up_the_limit():
    profile = read(*map(dot, range(1, 9)), gemm(3), gemm(4), max_shapes=2, selection=Selection(only=("dgemm",)))
    assert [tally.shape.args.get("n") for tally in limit_shapes(profile, 2).tallies] == [3, 4]
