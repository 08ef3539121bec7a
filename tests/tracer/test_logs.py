"""Calls that only a log shows: each counts once, or the profile says why some may be missing."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.support import LOGS, as_json, dot, gemm, line, mkltrace, need, primitive
from tests.tracer.support import PROGRAMS, Traced, build, counts, site

WITHOUT_TRACER = "from mkltrace.tracer import preload; preload._built_path = str; from mkltrace.cli import main; main()"
REMOTE = "env -u LD_PRELOAD MKLTRACE_READERS="


def shell(folder, script, **settings):
    return Traced(folder, "sh", "-c", script, trace=None, **settings)


def test_static_mkl_is_seen_wherever_stdout_leads_and_adds_nothing_to_it(tmp_path, with_static_mkl):
    traced = shell(tmp_path, f"{with_static_mkl} 3 own; {with_static_mkl} 4 kept > out")
    assert (traced.counts("n"), traced.stdout, (tmp_path / "out").read_text()) == ({3: 1, 4: 1}, "own\n", "kept\n")
    assert (traced.profile["complete"], traced.profile["seen_by"]) == (True, ["log", "tracer"])


def test_static_mkl_beside_a_shared_blas(tmp_path):
    subprocess.run(["gcc", "-c", PROGRAMS / "static_mkl.c"], cwd=tmp_path, check=True)
    traced = Traced(tmp_path, build(tmp_path, "dots.c", "openblas", "static_mkl.o", "-DBLAS"), "3", trace=None)
    assert traced.counts("site") == {site("dots.c", "static"): 1, site("dots.c", "shared"): 1}


def test_the_user_s_own_log_file_still_gets_its_lines(tmp_path, with_static_mkl):
    own_log = {"MKL_VERBOSE": "1", "MKL_VERBOSE_OUTPUT_FILE": "own.log"}
    traced = Traced(tmp_path, with_static_mkl, "3", "4", trace=None, env=own_log)
    assert (traced.profile["calls"], as_json(tmp_path / "own.log")["calls"], traced.profile["complete"]) == (2, 2, True)


@pytest.mark.parametrize("start", ["exec {}", "{}; true", "make -s APP={}"])
def test_a_wholly_static_program_is_read_from_stdout(tmp_path, wholly_static, start):
    need(shutil.which("make"), "make")
    (tmp_path / "Makefile").write_text("all:\n\t$(APP) $(WORDS)\n")
    script = start.format(wholly_static if "make" in start else f"{wholly_static} $WORDS")
    traced = shell(tmp_path, script, env={"WORDS": "3 own 3"})
    assert (traced.counts("n"), traced.stdout, traced.profile["complete"]) == ({3: 2}, "own\n", True)


@pytest.mark.parametrize(
    "hidden",
    ["{} 4 > /dev/null", "{} 4 4 4 | head -2", "MKL_VERBOSE_OUTPUT_FILE=own.log {} 4", "env -i {} 4", "HIDE=1 {} 4"],
)
def test_a_static_program_whose_log_may_have_gone_elsewhere_is_a_blind_spot(tmp_path, wholly_static, hidden):
    traced = shell(tmp_path, f"{wholly_static} 3; {hidden.format(wholly_static)}")
    assert "can only be read from its log on stdout" in traced.stderr
    assert (traced.exit_code, traced.counts("n")[3], traced.profile["complete"]) == (0, 1, False)


def test_so_is_one_that_is_spawned_with_another_stdout(tmp_path, wholly_static):
    code = f"""if 1:
        import os
        to_nowhere = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
        os.waitpid(os.posix_spawn({str(wholly_static)!r}, ["app", "3"], os.environ, file_actions=to_nowhere), 0)
    """
    assert "its stdout was redirected" in Traced(tmp_path, sys.executable, "-c", code, trace=None).stderr


def test_a_kept_log_has_the_calls_that_came_on_stdout(tmp_path, products):
    log = LOGS / "mkl2026-blas.log"
    traced = shell(tmp_path, f"cat {log}; {products}", options=["--log", "calls.log"])
    assert traced.profile["calls"] == log.read_text().count(" CNR:") + 1001
    assert "MKL_VERBOSE" not in traced.stdout
    kept = as_json(tmp_path / "calls.log")
    assert (counts(kept, "shape"), kept["time_ns"]) == (traced.counts("shape"), traced.profile["time_ns"])


def test_a_last_line_without_its_newline_is_not_lost(tmp_path):
    assert shell(tmp_path, f"printf '{dot()}{dot().strip()}'").profile["calls"] == 2


@pytest.fixture
def launch(tmp_path, with_static_mkl):
    """Rank 0 is on this machine. The others run as if they were not, and a launcher passes their lines on."""

    def launch(*remote_words, tag="[$1] "):
        variables = f"PMI_RANK=$1 PMI_SIZE={1 + len(remote_words)}"
        lines = [f'rank() {{ {variables} $2 {with_static_mkl} $3 | sed "s/^/{tag}/"; }}']
        lines += ["rank 0 '' 'MKLTRACE_BEGIN 3 MKLTRACE_END'"]
        lines += [f"rank {rank} '{REMOTE}' '{words}'" for rank, words in enumerate(remote_words, 1)]
        return shell(tmp_path, "\n".join(lines))

    return launch


def test_local_and_remote_ranks_each_count_once_in_their_own_regions(launch):
    traced = launch("MKLTRACE_BEGIN 4 MKLTRACE_END 5", "6")
    assert traced.counts("rank", "n", "region") == {
        (0, 3, "(unnamed)"): 1,
        (1, 4, "(unnamed)"): 1,
        (1, 5, None): 1,
        (2, 6, None): 1,
    }
    assert (traced.stdout, traced.stderr, traced.profile["complete"]) == ("", "", True)


def test_ranks_without_tags_count_too(launch):
    traced = launch("4", "5", tag="")
    assert (traced.counts("n"), traced.profile["complete"]) == ({3: 1, 4: 1, 5: 1}, True)


@pytest.mark.parametrize("tag", ["[$1] ", ""])
def test_a_rank_that_sent_nothing_is_a_blind_spot(launch, tag):
    traced = launch("4", "silent", tag=tag)
    assert ("can only be read from its log" in traced.stderr, traced.profile["complete"]) == (True, False)


def test_a_product_inside_a_primitive_keeps_its_place_in_the_log(tmp_path, with_static_mkl):
    outer = primitive("matmul", "8x8:8x8", time="3", implementation="gemm:blas")
    traced = Traced(tmp_path, "printf", gemm(time="2.00ms") + outer, trace="mkl,onednn")
    assert (traced.profile["calls"], traced.profile["time_ns"], traced.stdout) == (2, 3_000_000, "")
    traced = Traced(tmp_path, with_static_mkl, "3", outer.strip(), trace="mkl,onednn")
    assert (traced.counts("name"), traced.stdout) == ({"DDOT": 1, "matmul": 1}, "")


def test_another_library_s_log_in_a_file_is_a_blind_spot(tmp_path, with_static_mkl):
    script = f"{with_static_mkl} '{primitive('matmul', '8x8:8x8').strip()}' > out"
    assert "its stdout was redirected" in Traced(tmp_path, "sh", "-c", script, trace="onednn").stderr


@pytest.mark.parametrize(("options", "is_complete"), [([], False), (["--trace", "mkl"], True)])
def test_without_the_tracer_stdout_is_read_and_that_is_said_first(tmp_path, with_static_mkl, options, is_complete):
    run = ["run", *options, "-o", tmp_path / "p.json", "--", "sh", "-c", f"echo started >&2; {with_static_mkl} 3"]
    done = subprocess.run([sys.executable, "-c", WITHOUT_TRACER, *run], capture_output=True, text=True)
    assert done.stderr.index("OpenBLAS, BLIS and FFTW are unseen") < done.stderr.index("started")
    assert done.stderr.count("OpenBLAS, BLIS and FFTW are unseen") == 1
    profile = json.loads((tmp_path / "p.json").read_text())
    assert (done.returncode, done.stdout, profile["calls"], profile["complete"]) == (0, "", 1, is_complete)
    assert mkltrace("diff", tmp_path / "p.json", tmp_path / "p.json").returncode == (0 if is_complete else 2)


@pytest.mark.parametrize(("thread", "is_complete"), [("TID:0 ", True), ("TID:1 ", False)])
def test_sparse_calls_beside_another_thread_s_may_have_hidden_some(tmp_path, thread, is_complete):
    sparse = "MKL_VERBOSE BEGIN mkl_sparse_optimize(A:[fmt:csr,dims:4x4,nnz:8,indexing:0-based,prec:d,mat_id:0])\n"
    sparse += line("END mkl_sparse_optimize()")
    traced = Traced(tmp_path, "printf", sparse + dot().replace("TID:0 ", thread), trace=None)
    assert (traced.profile["calls"], traced.profile["complete"]) == (2, is_complete)


def test_a_logged_call_does_not_touch_the_stack_of_a_freed_coroutine(tmp_path, mkl_include):
    traced = Traced(tmp_path, build(tmp_path, "freed_coroutine.c", "mkl-gfortran", f"-I{mkl_include}"), trace=None)
    calls = traced.counts("name")
    assert (traced.exit_code, calls.get("mkl_sparse_d_mv"), calls.get("vdRngUniform")) == (0, 1, 1)
