import gzip
import json
import shlex
import shutil

import pytest

from tests.support import LOG_A, LOG_B, LOGS, as_json, dot, mkltrace, unpacked

RERUNS = [LOGS / "mkl2025-regression-a-rerun.log.zst", LOGS / "mkl2025-regression-a-contended.log.zst"]


def test_a_baseline_is_the_same_for_every_run_with_one_shape_a_line():
    (text,) = {mkltrace("baseline", log).stdout for log in (LOG_A, *RERUNS)}
    rows = [json.loads(line.rstrip(",")) for line in text.splitlines() if '"name"' in line]
    assert rows == json.loads(text)["shapes"] == sorted(rows, key=lambda row: row["name"])
    assert sum(row["calls"] for row in rows) == 545


def test_the_gate_passes_a_rerun_fails_a_change_and_says_how_to_accept_it(tmp_path):
    baseline, filters = tmp_path / "my kernels.json", ["--exclude", "ddot,i*", "--warmup", "1"]
    mkltrace("baseline", LOG_A, "-o", baseline, *filters)
    assert mkltrace("diff", baseline, "-", *filters, stdin=unpacked(RERUNS[1])).returncode == 0
    failed = mkltrace("diff", baseline, LOG_B, *filters)
    assert failed.returncode == 1
    mkltrace(*shlex.split(failed.stdout.splitlines()[-1])[1:])
    assert mkltrace("diff", baseline, LOG_B, *filters).returncode == 0


def test_a_side_that_is_cut_short_cannot_pass(write):
    done = mkltrace("diff", LOG_A, write("cut.gz", gzip.compress(unpacked(LOG_A))[:-2]), "--fail-on", "never")
    assert (done.returncode, done.stdout.split(":")[0]) == (2, "INCOMPLETE")


def test_tolerances_may_be_combined(write):
    base, new = write("base.log", dot(1) * 1000 + dot(2)), write("new.log", dot(1) * 1020 + dot(2) * 3)
    codes = [
        mkltrace("diff", base, new, *words.split()).returncode
        for words in ("--tolerance 2%", "--tolerance 2% --tolerance 2")
    ]
    assert codes == [1, 0]


def test_saved_runs_count_as_runs_though_each_was_read_from_stdin(write, tmp_path):
    for side, times in ("base", (20, 90)), ("new", (80, 40, 70)):
        for ms in times:
            write(f"{side}/{ms}.json", mkltrace("--format", "json", stdin=dot(time=f"{ms}.00ms")).stdout)
    result = as_json("diff", tmp_path / "base", tmp_path / "new", "--max-slowdown", "50%", "--reruns")
    assert (result["changes"], result["passed"]) == ([], False)
    assert result["slowdowns"] == [{"name": "DDOT", "base_ns": 20_000_000, "new_ns": 40_000_000}]


@pytest.mark.parametrize("name", ["run{}.log", "task{}.log"])
def test_where_the_verdict_depends_on_what_the_files_are_the_user_must_say(write, tmp_path, name):
    for side, times_ms in ("base", [100, 100, 100]), ("new", [100, 100, 400]):
        for number, ms in enumerate(times_ms):
            write(f"{side}/{name.format(number)}", dot(time=f"{ms}.00ms"))
    command = "diff", tmp_path / "base", tmp_path / "new", "--max-slowdown", "50%"
    assert [mkltrace(*command, option).returncode for option in ("--reruns", "--one-run")] == [0, 1]
    undeclared = mkltrace(*command)
    (line,) = undeclared.stderr.splitlines()
    assert (undeclared.returncode, "--reruns" in line, "--one-run" in line) == (2, True, True)


def test_the_files_cannot_be_declared_both():
    done = mkltrace("diff", LOG_A, LOG_A, "--reruns", "--one-run")
    assert (done.returncode, done.stdout) == (2, "")


def test_a_change_in_reruns_is_accepted_from_one_of_them(write):
    baseline = write("kernels.json", mkltrace("baseline", stdin=dot()).stdout)
    folder, *_ = [write(f"new/{name}.log", dot() * 2).parent for name in "abc"]
    failed = mkltrace("diff", baseline, folder, "--reruns")
    mkltrace(*shlex.split(failed.stdout.splitlines()[-1])[1:])
    assert (failed.returncode, mkltrace("diff", baseline, folder, "--reruns").returncode) == (1, 0)


def test_the_time_gate_refuses_a_side_without_times(tmp_path):
    shutil.copy(LOGS.parent / "formats" / "baseline-1.json", tmp_path)
    done = mkltrace("diff", tmp_path, LOG_A, "--max-slowdown", "50%")
    assert (done.returncode, "needs times on both sides" in done.stderr) == (2, True)


def test_a_side_that_a_filter_empties_cannot_pass(write):
    base, new = write("base.log", "MKLTRACE_BEGIN r\n" + dot() + "MKLTRACE_END\n"), write("new.log", dot() * 3)
    codes = [
        mkltrace("diff", base, new, "--region", "r", "--fail-on", what).returncode for what in ("change", "increase")
    ]
    assert codes == [1, 2]


def test_strict_damage_neither_passes_nor_replaces_a_baseline(write):
    baseline, torn = write("kernels.json", mkltrace("baseline", stdin=dot()).stdout), dot() + dot()[:25]
    before = baseline.read_text()
    assert mkltrace("diff", baseline, "-", "--strict", stdin=torn).stdout.startswith("INCOMPLETE")
    assert mkltrace("baseline", "--strict", "-o", baseline, stdin=dot() + torn).returncode == 2
    assert baseline.read_text() == before


def test_damage_alone_exits_with_2_and_says_why(write):
    torn = write("torn.log", dot() + dot()[:25])
    done = mkltrace("diff", write("base.log", dot()), torn)
    assert (done.returncode, done.stdout.split(":")[0]) == (2, "INCOMPLETE")
    assert "cannot pass: new: 1 damaged line may hide calls" in done.stderr
    assert "no diff will pass" in mkltrace("baseline", torn).stderr


def test_the_profile_of_a_failed_program_neither_passes_nor_becomes_a_baseline(write):
    profile = as_json(stdin=dot())
    run = {"command": "app", "rank": None, "exit_code": 3, "wall_ns": 9000, "peak_memory_bytes": 0, "history": []}
    failed = write("failed.json", json.dumps(profile | {"runs": [run]}))
    assert mkltrace("diff", failed, failed).returncode == 2
    done = mkltrace("baseline", failed)
    assert (done.returncode, json.loads(done.stdout)["complete"], "exit code 3" in done.stderr) == (2, False, True)


def test_a_baseline_and_results_may_lie_among_the_logs(write):
    logs = write("logs/app.log", dot() * 3).parent
    baseline = logs / "kernels.json"
    for _ in range(2):
        assert mkltrace("baseline", logs, "-o", baseline).returncode == 0
        assert mkltrace("diff", baseline, logs, "-o", logs / "diff.xml").returncode == 0
        assert mkltrace("diff", baseline, logs, "-o", logs / "diff.json").returncode == 0
    for _ in range(2):
        assert mkltrace(logs, "-o", logs / "profile.json").returncode == 0
        assert json.loads((logs / "profile.json").read_text())["calls"] == 3


def test_a_log_in_the_folder_is_never_replaced(write):
    log, other = write("logs/a.log", dot()), write("logs/b.json", mkltrace("--format", "json", stdin=dot()).stdout)
    assert [mkltrace(log.parent, "-o", target).returncode for target in (log, other)] == [2, 2]
    assert log.read_text() == dot()


def test_a_baseline_does_not_stand_in_for_missing_logs(write):
    baseline = write("logs/kernels.json", mkltrace("baseline", stdin=dot()).stdout)
    assert mkltrace("diff", baseline, baseline.parent).returncode == 2
    write("logs/app.log", "")
    assert mkltrace("diff", baseline, baseline.parent).returncode == 2


def test_a_log_beside_its_own_profile_cannot_hide_an_increase(write):
    log = write("base/app.log", dot())
    mkltrace(log, "-o", log.with_suffix(".json"))
    done = mkltrace("diff", log.parent, write("new.log", dot() * 2), "--fail-on", "increase")
    assert done.returncode == 1

    write("base/app.log", dot(time="7.00us"))  # the profile is now of an earlier run
    done = mkltrace("diff", log.parent, log.parent.parent / "new.log", "--fail-on", "increase")
    assert (done.returncode, "an earlier" in done.stderr) == (2, True)


def test_three_runs_exit_with_the_worst_code(write):
    base, more, torn = write("a.log", dot()), write("b.log", dot() * 2), write("c.log", dot() + dot()[:25])
    assert mkltrace("diff", base, more, base).returncode == 1
    worst = mkltrace("diff", base, more, torn)
    assert (worst.returncode, worst.stdout.split(":")[0]) == (2, "INCOMPLETE")
    assert "run 3 cannot pass" in worst.stderr
