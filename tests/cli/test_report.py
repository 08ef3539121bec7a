import gzip
import json
import os
import signal
import subprocess

import pytest

from tests.support import COMMAND, EXPECTED, LOG_A, LOG_B, LOGS, as_json, dot, gemm, mkltrace, on_terminal, unpacked


def live(*arguments):
    """The product on a pipe that stays open. It has read what the pipe held when this returns."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    process = subprocess.Popen([*COMMAND, *arguments, "--passthrough"], **pipes)
    process.stdin.write((dot() * 3 + "ready\n").encode())
    process.stdin.flush()
    assert process.stderr.readline() == b"ready\n"
    return process


def test_the_version_says_which_loops_run(native):
    assert mkltrace("--version", env={"MKLTRACE_PURE": "0"}).stdout.endswith("(C extension)\n")
    assert mkltrace("--version", env={"MKLTRACE_PURE": "1"}).stdout.endswith("(pure Python)\n")


def test_json_has_the_fixed_keys():
    profile = as_json("--num_routines", 2, stdin=gzip.compress(unpacked(LOG_A)))
    assert (profile["schema"], profile["complete"], profile["lines"]) == (2, True, {"total": 546, "damaged": 0})
    assert {row["name"]: row["calls"] for row in profile["routines"]} == EXPECTED[LOG_A.name]["calls"]
    assert (profile["calls"], profile["time_ns"], len(profile["slowest"])) == (545, EXPECTED[LOG_A.name]["time_ns"], 2)
    assert profile["shapes"][0].keys() >= {"name", "library", "args", "calls", "time_ns", "min_ns", "max_ns", "flops"}
    slowest = profile["slowest"][0]
    assert unpacked(LOG_A).decode().splitlines()[slowest["line"] - 1].startswith(f"MKL_VERBOSE {slowest['name']}(")


def test_a_saved_profile_prints_the_same_report(tmp_path):
    assert mkltrace(LOG_A, LOGS / "mkl2026-fft.log", "-o", tmp_path / "p.json.gz").stdout == ""
    assert mkltrace(tmp_path / "p.json.gz").stdout == mkltrace("report", LOG_A, LOGS / "mkl2026-fft.log").stdout


def test_a_folder_with_odd_names_is_merged(write, tmp_path):
    for name in "logs/a b\n\x1b[2J.log", os.fsdecode(b"logs/deep/\xff.log"), "logs/-é.log", "logs/.hidden":
        write(name, dot())
    done = mkltrace(tmp_path / "logs", "--by", "file")
    assert ("\x1b" in done.stdout, done.returncode, as_json(tmp_path / "logs")["calls"]) == (False, 0, 3)


@pytest.mark.parametrize(
    ("arguments", "stdin", "cause"),
    [
        (["gone.log"], "", "gone.log: No such file or directory"),
        ([], "hello\n", "MKL_VERBOSE=1 set, and does the program use MKL? NumPy from PyPI uses OpenBLAS"),
        ([], gemm()[:40], "no readable calls, only 1 damaged line"),
        ([], '{"schema": 9, "kind": "profile"}', "upgrade mkltrace"),
        (["--view", "pie"], dot(), "'pie' is not one of"),
        (["--min-time", "soon"], dot(), "not a time"),
        (["--phase", "("], dot(), "missing )"),
        (["--phase", "a{99999999999}"], dot(), "too large"),
        ([LOGS.parent / "formats" / "baseline-1.json", "--skip", "5"], "", "no single calls"),
        (["-n", "-1"], dot(), "not a whole number"),
        (["-o", "gone/out.md"], dot(), "the folder gone does not exist"),
        (["-o", "/dev/full"], dot(), "No space left"),
        ([LOG_A, "-o", LOG_A], "", "it is one of the inputs"),
        (["diff", "-", "-"], dot(), "only one side"),
        (["diff", LOG_A, "-"], "", "no calls"),
        (["diff", LOG_A, LOG_B, "--only", "typo"], "", "nothing to compare"),
        (["diff", LOG_A, LOG_B, "--by", "typo"], "", "neither a field nor an argument"),
        (["export", LOG_A, "--format", "sqlite"], "", "needs a plain file"),
        (["export", LOG_A, "-o", "calls.parquet"], "", "does not tell the format"),
        (["run", "--", "./gone"], "", "cannot run ./gone: No such file or directory"),
    ],
)
def test_trouble_is_one_line_and_exit_code_2(arguments, stdin, cause, tmp_path):
    done = mkltrace(*arguments, stdin=stdin, cwd=tmp_path)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert cause in done.stderr


def test_what_was_read_before_trouble_is_reported_as_incomplete(write):
    done = mkltrace(LOG_A, write("cut.gz", gzip.compress(dot().encode() * 9)[:-4]), "gone.log")
    assert (done.returncode, done.stderr.count("the result is incomplete")) == (2, 2)
    assert "INCOMPLETE" in done.stdout
    assert "554" in done.stdout


def test_damage_gives_one_warning_and_fails_only_if_strict():
    log = dot() + (gemm()[:30] + "\x07" + "x" * 500 + "\n") * 5
    done = mkltrace(stdin=log)
    assert (done.returncode, done.stderr.count("\n"), done.stderr.count("<stdin>:")) == (0, 1, 3)
    assert "5 damaged lines: <stdin>:2: MKL_VERBOSE DGEMM(N,N,8,8,8,0x\\x07xx" in done.stderr
    assert mkltrace("--strict", stdin=log).returncode == 2


def test_a_filter_tells_what_it_left_out_and_warns_if_it_matches_nothing():
    done = mkltrace(LOG_A, "--only", "?GEMM,typo")
    assert "--only ?GEMM,typo left out 524 calls" in done.stdout
    assert done.stderr == "mkltrace: warning: --only typo matches nothing\n"


@pytest.mark.parametrize(
    ("name", "start"), [("r.md", "**<stdin"), ("r.csv", "table,"), ("r.tsv", "table\t"), ("r.txt", "<stdin>")]
)
def test_the_extension_picks_the_format(tmp_path, name, start):
    mkltrace("-o", tmp_path / name, stdin=dot())
    assert (tmp_path / name).read_text().replace("&lt;", "<").startswith(start)


@pytest.mark.parametrize("arguments", ["-n 0", "--format json", "export"])
def test_head_is_silent(arguments):
    log = LOGS / "mkl2025-numpy-scipy-sklearn.log.zst"
    done = subprocess.run(["sh", "-c", f'"$@" {arguments} {log} | head -1', "-", *COMMAND], capture_output=True)
    assert (done.stdout.count(b"\n"), done.stderr) == (1, b"")


def test_a_terminal_gets_help_progress_and_colour():
    assert "Usage: mkltrace" in on_terminal()
    assert "%|" in on_terminal(LOG_A, streams=["stderr"])
    assert "\x1b[31mFAILED" in on_terminal("diff", LOG_A, LOG_B, streams=["stdout"])
    assert "\x1b" not in on_terminal("diff", LOG_A, LOG_B, streams=["stdout"], env={"NO_COLOR": "1"})


def test_ctrl_c_on_a_live_pipe_gives_the_report_so_far():
    with live("report", "--format", "json") as process:
        process.send_signal(signal.SIGINT)
        profile = json.loads(process.stdout.read())
        assert (process.wait(), profile["calls"], profile["complete"]) == (130, 3, False)


def test_a_trace_is_valid_json_after_ctrl_c():
    with live("export", "--format", "chrome") as process:
        process.send_signal(signal.SIGINT)
        assert [event["ph"] for event in json.loads(process.stdout.read())["traceEvents"]].count("X") == 3


def test_reading_stops_at_the_end_of_a_window_though_the_pipe_stays_open():
    with live("report", "--max-calls", "2", "--format", "json") as process:
        assert (json.loads(process.stdout.read())["calls"], process.wait()) == (2, 0)


def test_advise_gives_findings_on_a_saved_profile_and_the_report_points_to_it(tmp_path):
    log = LOGS / "mkl2026-dftbplus-qr.log.zst"
    mkltrace(log, "-o", tmp_path / "qr.json")
    (finding,) = as_json("advise", tmp_path / "qr.json")["findings"]
    assert (finding["rule"], finding["name"]) == ("slower-driver", "DSYGV")
    assert "Call DSYGVD" in mkltrace("advise", log).stdout
    assert mkltrace(log).stdout.splitlines()[-1] == "Run mkltrace advise for 1 finding: slower-driver"
    assert "No findings" in mkltrace("advise", LOG_A).stdout
