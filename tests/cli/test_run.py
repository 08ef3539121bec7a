"""With a shell that prints what MKL would. tests/real_mkl has the real thing."""

import json
import re
import signal
import subprocess
import sys

import pytest

from tests.support import COMMAND, as_json, dot, ingest, mkltrace, on_terminal

CALL = f"printf '{dot()}'"


def run(script, *options, **settings):
    return mkltrace("run", *options, "--", "sh", "-c", script, **settings)


def test_input_output_and_exit_code_pass_through():
    done = run(f"read word; printf 'got %s: ' $word; {CALL}; echo done; echo oops >&2; exit 7", stdin="hello\n")
    assert (done.returncode, done.stdout) == (7, "got hello: done\n")
    assert done.stderr.startswith("oops\n")
    assert all(text in done.stderr for text in ("DDOT", "outside BLAS", "exit code 7"))


def test_a_program_on_a_terminal_still_has_one():
    assert on_terminal("run", "--", "sh", "-c", f"{CALL}; test -t 1 && echo tty", streams=["stdout"]) == "tty\r\n"


def test_a_crash_still_gives_the_report():
    done = run(f"{CALL}; kill -SEGV $$", "--format", "json")
    assert done.returncode == 128 + signal.SIGSEGV
    profile = json.JSONDecoder().raw_decode(done.stderr)[0]
    assert (profile["calls"], profile["complete"]) == (1, False)


@pytest.mark.parametrize("name", ["INT", "TERM", "USR1"])
def test_a_prompt_shows_at_once_and_signals_are_forwarded(name):
    def as_in_the_foreground():  # a background job ignores SIGINT, and then no shell can trap it
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    script = f"trap 'exit 42' {name}; {CALL}; printf 'ready? '; for i in $(seq 400); do sleep 0.05; done"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(
        [*COMMAND, "run", "--", "sh", "-c", script], preexec_fn=as_in_the_foreground, **pipes
    ) as process:
        assert process.stdout.read(7) == b"ready? "
        process.send_signal(getattr(signal, f"SIG{name}"))
        assert b"DDOT" in process.communicate(timeout=30)[1]
        assert process.returncode == 42


def test_a_window_ends_the_analysis_but_not_the_program():
    done = run(f"{CALL}; {CALL}; sleep 0.1; {CALL}; echo end", "--max-calls", 1, "--format", "json")
    profile = json.loads(done.stderr)
    assert (done.stdout, profile["calls"], profile["left_out"][0]["calls"]) == ("end\n", 1, 2)


def test_a_flood_of_logged_calls_loses_neither_a_call_nor_a_line_of_the_program(tmp_path):
    steps = [f"step {step}\n" for step in range(300)]
    (tmp_path / "flood").write_text("".join(dot() * 1000 + step for step in steps))  # more than `run` keeps at once
    done = run("cat flood", "--format", "json", cwd=tmp_path)
    assert (json.loads(done.stderr)["calls"], done.stdout) == (300_000, "".join(steps))


def test_no_calls_give_a_warning_and_the_program_s_code():
    done = run("true")
    assert (done.returncode, "called no BLAS" in done.stderr) == (0, True)


def test_the_log_is_kept_and_not_overwritten_unless_forced(tmp_path):
    log = tmp_path / "app.log.zst"
    run(CALL, "--log", log)
    refused = run("echo ran", "--log", log)
    assert (refused.returncode, refused.stdout, ingest(log.read_bytes()).total.calls) == (2, "", 1)
    run(f"{CALL}; {CALL}", "--log", log, "--force")
    assert ingest(log.read_bytes()).total.calls == 2


def test_a_log_that_cannot_be_written_does_not_stop_the_program():
    done = run(
        f"for i in $(seq 300); do {CALL}; done; sleep 0.1; {CALL}; echo end", "--log", "/dev/full", "--view", "name"
    )
    assert (done.returncode, done.stdout) == (2, "end\n")
    assert "301" in done.stderr
    assert "No space left" in done.stderr


def test_a_rank_that_is_not_chosen_runs_untouched():
    done = run("echo ${MKL_VERBOSE:-unset}", "--ranks", "0,4-7", env={"PMI_RANK": "3"})
    assert (done.stdout, done.stderr) == ("unset\n", "")


def test_output_that_cannot_be_written_is_trouble():
    with open("/dev/full", "w") as full:
        command = [*COMMAND, "run", "--", "sh", "-c", f"echo result; {CALL}"]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, "could not be written" in done.stderr, "DDOT" in done.stderr) == (2, True, True)


def test_merged_streams_keep_their_order():
    command = [*COMMAND, "run", "--", "sh", "-c", "echo 1; echo 2 >&2; echo 3; echo 4 >&2"]
    assert subprocess.check_output(command, stderr=subprocess.STDOUT, text=True).startswith("1\n2\n3\n4\n")


def test_a_process_left_running_neither_holds_the_report_up_nor_dies(tmp_path):
    done = run(f"(until [ -e {tmp_path}/p.json ]; do sleep 0.1; done; echo late) & {CALL}", "-o", tmp_path / "p.json")
    assert (done.stdout, "left a process running" in done.stderr) == ("late\n", True)


def test_an_idle_rank_counts_in_the_imbalance(tmp_path):
    for rank, script in enumerate((CALL, "true")):
        run(script, "-o", tmp_path / "{rank}.json", env={"PMI_RANK": str(rank)})
    assert "Imbalance (max over mean) 2.00" in mkltrace(tmp_path, "--by", "rank").stdout


def test_a_program_that_failed_before_any_call_is_told_just_that():
    for script, exit_code in ("exit 3", 3), ("kill -SEGV $$", 139):
        done = run(script)
        assert (done.returncode, "called no BLAS" in done.stderr) == (exit_code, False)
        assert f"failed with exit code {exit_code}" in done.stderr


def test_processes_without_a_rank_lose_no_profile(tmp_path):
    command = [*COMMAND, "run", "-o", tmp_path / "{rank}.json", "--", "sh", "-c", CALL]
    processes = [subprocess.Popen(command, stderr=subprocess.PIPE, text=True) for _ in range(3)]
    said = "".join(process.communicate(timeout=60)[1] for process in processes)
    assert (as_json(tmp_path)["calls"], said.count("another process")) == (3, 2)
    assert (tmp_path / "0.json").exists()


def test_regions_are_marked_whatever_library_is_traced():
    code = "import os, mkltrace; del os.environ['MKL_VERBOSE']; mkltrace.region('solve').start()"
    done = run(f'{sys.executable} -c "{code}"; {CALL}', "--by", "region", "--format", "csv")
    assert ",solve," in done.stderr


def test_the_report_has_cpu_time_and_the_wall_time_of_phases():
    done = run(f"echo step solve; {CALL}; sleep 0.1", "--phase", r"step (\w+)")
    assert re.search(r"Wall time .*, CPU time .*Wall time by region\n.*\nsolve ", done.stderr, re.DOTALL)


@pytest.mark.parametrize(("ending", "code"), [("exit 3", "program-failed"), ("kill -KILL $$", "ended-by-signal")])
def test_a_program_that_failed_is_incomplete_in_its_profile_its_log_and_its_baseline(tmp_path, ending, code):
    run(f"{CALL}; {ending}", "--log", tmp_path / "app.log", "-o", tmp_path / "p.json")
    commands = ["report", "p.json"], ["report", "app.log"], ["baseline", "app.log"]
    for command in commands:
        done = mkltrace(*command, "--format", "json", cwd=tmp_path)
        result = json.loads(done.stdout)
        codes = [each["code"] for each in result["diagnostics"] if each["severity"] == "blind-spot"]
        assert (done.returncode, result["complete"], codes) == (2, False, [code])


def test_the_command_heads_the_report_although_a_log_is_kept(tmp_path):
    (tmp_path / "lines").write_text(dot())
    done = mkltrace("run", "--log", "kept.log", "--", "cat", "lines", cwd=tmp_path)
    assert done.stderr.startswith("cat lines: ")
