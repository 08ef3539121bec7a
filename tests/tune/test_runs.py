"""The lines for sh, their input, and their processes."""

import math
import os
import subprocess
import time
from threading import Event

import psutil
import pytest

from mkltrace.errors import Error
from mkltrace.measure.tune import runs
from mkltrace.measure.tune.lines import Program, Setting
from mkltrace.measure.tune.runs import Input, Runner

ODD_WORDS = ["", "a b", "it's", '"$HOME" `id` !x', "*;&|<>", "\\n%s", "é", "a\nb\n", "\t\x1b[2J1", os.fsdecode(b"\xff")]


@pytest.fixture
def runner(tmp_path, monkeypatch):
    monkeypatch.setattr(runs, "_GRACE_S", 0.1)
    return Runner(tmp_path, Event(), lambda: None)


@pytest.mark.parametrize("words", [ODD_WORDS[:7], ODD_WORDS])
@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_a_pasted_line_gives_the_program_its_very_words(shell, words):
    program = Program.of(["sh", "-c", 'printf "%s|" "$ODD" "$@"', "sh", *words])
    line = program.line(Setting({"ODD": words[-2]}))
    assert line.isprintable()
    assert subprocess.check_output([shell, "-c", line]) == os.fsencode("|".join([words[-2], *words, ""]))


def test_a_candidate_overrides_the_variables_of_env():
    program = Program.of(["env", "A=1", "B=x y", "true", "C=3"])._replace(input_path="my input")
    assert program.line(Setting({"A": "2"})) == "A=2 B='x y' true C=3 < 'my input'"


def test_a_line_finds_mkltrace_though_the_program_has_a_path_of_its_own():
    line = Program.of(["env", "PATH=/usr/bin:/bin", "true"]).line(Setting(), ["-o", os.devnull])
    assert subprocess.run(line, shell=True, capture_output=True).returncode == 0


def test_a_line_repeats_an_inherited_thread_count(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    assert Program.of(["true"]).line(Setting({"A": "1"})) == "OMP_NUM_THREADS=3 A=1 true"


def test_a_switch_goes_through_run_without_recording():
    line = Program.of(["true"]).line(Setting({"A": "1"}, ("--library", "/my lib.so")))
    assert line.startswith("A=1 ")
    assert line.endswith("mkltrace run --library '/my lib.so' --trace none -- true")


def is_running(pid):
    return psutil.pid_exists(pid) and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE


def test_a_hung_run_is_ended_with_all_its_processes(runner):
    deaf, orphan, own_session = "(trap '' TERM; sleep 60) &", "(sleep 60 >/dev/null & echo $!);", "(setsid sleep 60 &"
    line = f"{deaf} echo $!; {orphan} {own_session} echo $!); sleep 60"
    assert runner.run(line, None, limit_ns=0.5e9).exit_code is None
    pids = list(map(int, runner.printout().lines))
    assert len(pids) == 3
    assert not any(map(is_running, pids))


def test_a_crash_is_named_with_the_last_words(runner):
    ending = runner.run("echo 'bad luck' >&2; echo '#0 0x7f12 in ???' >&2; kill -SEGV $$", None, math.inf)
    assert ending.describe() == "a signal (Segmentation fault): bad luck"


def input_of(descriptor, folder):
    return Input(descriptor, folder, time.monotonic_ns() + 10**8, Event())


def test_a_file_is_named_in_the_line_unless_it_has_been_read_in_part(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with write("job.in", "one\ntwo\n").open("rb", buffering=0) as file:
        assert input_of(file.fileno(), tmp_path).path == "job.in"
        file.seek(4)
        assert input_of(file.fileno(), tmp_path).copy.read_text() == "two\n"


def test_a_pipe_that_does_not_end_or_comes_late_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(runs, "_INPUT_WAIT_S", 0)
    reading, writing = os.pipe()
    silent = input_of(reading, tmp_path)
    silent.refuse_if_late()
    os.write(writing, b"late")
    with pytest.raises(Error, match="came only after"):
        silent.refuse_if_late()
    with pytest.raises(Error, match="does not end"):
        input_of(reading, tmp_path)
    os.close(reading)
    os.close(writing)
