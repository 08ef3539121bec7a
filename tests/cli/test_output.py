"""What -o may replace."""

import gzip
import os
import sqlite3
import subprocess
from contextlib import closing

import pytest

from mkltrace import Error, load
from mkltrace.render.earlier_output import refuse_other_file
from mkltrace.render.formats import FORMATS, formats_of
from tests.support import COMMAND, LOG_A, LOG_B, ROOT, as_json, dot, mkltrace

GOLDEN = ROOT / "tests" / "golden" / "expected"
STORED = ROOT / "fixtures" / "formats"
KINDS = [
    (command, each.name)
    for command in ("report", "diff", "baseline", "advise", "replay", "export")
    for each in formats_of(command)
]
CALL = f"printf '{dot()}'"


def kinds_that_may_replace(path):
    formats = {each.name: each for each in FORMATS}
    allowed = []
    for command, name in KINDS:
        try:
            refuse_other_file(str(path), command, formats[name], "force it")
        except Error:
            continue
        allowed.append((command, name))
    return allowed


@pytest.mark.parametrize(("command", "name"), [kind for kind in KINDS if kind[0] != "replay"])
def test_an_output_is_of_its_own_kind_and_no_other(tmp_path, command, name):
    logs = [LOG_A, LOG_B] if command == "diff" else [LOG_B]
    path = tmp_path / ("out" if name == "sqlite" else "out.gz")
    mkltrace(command, *logs, "--format", name, "-o", path)
    assert kinds_that_may_replace(path) == [(command, name)]


@pytest.mark.parametrize(
    ("path", "kind"),
    [
        (STORED / "profile-1.json", ("report", "json")),
        (STORED / "baseline-1.json", ("baseline", "json")),
        (STORED / "replay-1.json", ("replay", "json")),
        (STORED / "calls-1.db", ("export", "sqlite")),
        (GOLDEN / "diff-series-csv.stdout", ("diff", "csv")),
    ],
    ids=lambda value: getattr(value, "name", ""),
)
def test_a_stored_output_is_known(path, kind):
    assert kinds_that_may_replace(path) == [kind]


@pytest.mark.parametrize(
    "content",
    [
        dot(),
        "print('the only copy')\n",
        "# Notes\n\nMade by mkltrace report.\nAnd my own thoughts.\n",
        "name,energy\nwater,-76.4\n",
        "table,seats\n1,4\n",
        "steps 100\n",
        '{"schema": 1, "kind": "settings"}\n',
        "<!doctype html>\n<title>Results</title>\n",
        b"\x7fELF\x02\x01\x01\0",
        gzip.compress(dot().encode())[:-9],
        (STORED / "pytest-1.json").read_bytes(),
        (STORED / "calls-2-openblas.log").read_bytes(),
    ],
    ids=range(12),
)
def test_no_command_replaces_another_file(write, content):
    assert kinds_that_may_replace(write("precious", content)) == []


def test_no_command_replaces_another_database(tmp_path):
    with closing(sqlite3.connect(tmp_path / "results.db")) as database:
        database.execute("create table energies (hartree real)")
    assert kinds_that_may_replace(tmp_path / "results.db") == []


def test_an_empty_file_and_a_device_have_nothing_to_lose(write):
    assert kinds_that_may_replace(write("from-mktemp", "")) == kinds_that_may_replace("/dev/null") == KINDS


def test_a_baseline_with_a_merge_conflict_can_be_made_again(write):
    baseline = (STORED / "baseline-1.json").read_text()
    conflict = write("kernels.json", f"<<<<<<< HEAD\n{baseline}=======\n{baseline}>>>>>>> topic\n")
    assert kinds_that_may_replace(conflict) == [("baseline", "json")]


def test_force_replaces_any_file_but_an_input(write):
    log, script = write("app.log", dot()), write("solve.py", "print()\n")
    refused = mkltrace(log, "-o", script)
    assert (refused.returncode, script.read_text()) == (2, "print()\n")
    assert "solve.py exists, and is no earlier table from mkltrace report: add --force" in refused.stderr
    assert (mkltrace(log, "-o", script, "--force").returncode, "DDOT" in script.read_text()) == (0, True)
    assert (mkltrace(log, "-o", log, "--force").returncode, log.read_text()) == (2, dot())


def test_run_refuses_before_the_program_starts(write):
    done = mkltrace("run", "-o", write("solve.py", "print()\n"), "--", "echo", "ran")
    assert (done.returncode, done.stdout) == (2, "")


def test_python_saves_only_over_its_own_kind(write):
    profile, baseline = load(write("app.log", dot())), write("kernels.json", "")
    profile.save_baseline(baseline)
    profile.save_baseline(baseline)
    with pytest.raises(Error, match="is no earlier profile: pass force=True"):
        profile.save(baseline)
    profile.save(baseline, force=True)
    assert '"kind": "profile"' in baseline.read_text()


def test_ranks_that_share_a_name_keep_their_profiles_and_the_newest_has_it(tmp_path):
    for rank in 1, 0, 2, 2:
        mkltrace("run", "--force", "-o", tmp_path / "p.json", "--", "sh", "-c", CALL, env={"PMI_RANK": str(rank)})
    assert [run["rank"] for run in as_json(tmp_path)["runs"]] == [0, 1, 2]
    assert as_json(tmp_path / "p.json")["runs"][0]["rank"] == 2


def test_a_late_rank_keeps_the_page_of_an_earlier_one_but_not_that_of_an_earlier_launch(tmp_path):
    def launch(rank):
        variables = {"PMI_RANK": str(rank), "PMI_SIZE": "2"}
        mkltrace("run", "-o", tmp_path / "r.html", "--", "sh", "-c", CALL, env=variables)
        return len(list(tmp_path.iterdir()))

    assert [launch(1), launch(0)] == [1, 2]
    os.utime(tmp_path / "r.html", (0, 0))
    assert launch(0) == 2


def test_force_replaces_the_file_of_a_process_without_a_rank(tmp_path):
    for _ in range(2):
        mkltrace("run", "--force", "-o", tmp_path / "{rank}.json", "--", "sh", "-c", CALL)
    assert [path.name for path in tmp_path.iterdir()] == ["0.json"]


def test_processes_that_take_themselves_for_one_rank_lose_no_profile(tmp_path):
    wait_for_all = f"touch {tmp_path}/$$; until [ $(ls {tmp_path} | wc -l) -gt 3 ]; do sleep 0.05; done"
    command = ["env", "PMI_RANK=0", *COMMAND, "run", "-o", tmp_path / "out" / "{rank}.json", "--"]
    processes = [subprocess.Popen([*command, "sh", "-c", f"{wait_for_all}; {CALL}"]) for _ in range(3)]
    assert [process.wait(timeout=60) for process in processes] == [0, 0, 0]
    assert as_json(tmp_path / "out")["calls"] == 3


def test_a_file_that_the_program_wrote_is_not_replaced(tmp_path):
    done = mkltrace("run", "-o", "out.txt", "--", "sh", "-c", f"echo energy > out.txt; {CALL}", cwd=tmp_path)
    (report,) = tmp_path.glob("out-*.txt")
    assert ((tmp_path / "out.txt").read_text(), "DDOT" in report.read_text()) == ("energy\n", True)
    assert f"this result is in {report.name}" in done.stderr


def test_a_new_profile_keeps_the_link_and_the_permissions_of_the_old(tmp_path):
    real, link = tmp_path / "real.json", tmp_path / "link.json"
    real.touch(mode=0o600)
    link.symlink_to(real)
    mkltrace("run", "-o", link, "--", "sh", "-c", CALL)
    assert (link.is_symlink(), real.stat().st_mode & 0o777, as_json(real)["calls"]) == (True, 0o600, 1)
