"""What a profile keeps of a command line."""

import shlex

import pytest

from mkltrace.launch.command_line import stored_command
from tests.support import as_json, dot, mkltrace


@pytest.mark.parametrize(
    ("typed", "stored"),
    [
        ("./app -n 4000 --tol 1e-8 --steps=1000000 -v input.dat", None),
        ("env OMP_NUM_THREADS=2 python3 -m pkg.solve --in=input.dat", None),
        ("./app --password=Zq7wXv42 --token Zq7wXv42", "./app --password=*** --token ***"),
        ("./app postgres://ada:Zq7wXv42@db.example/runs", "./app ***"),
        ("./app https://db.example/runs?sig=Zq7wXv42", "./app ***"),
        ("./app hunter correct-horse 83749201", "./app *** *** ***"),
        ("./app -pZq7wXv42 -u ada:Zq7wXv42", "./app *** -u ***"),
        ("python3 input.dat -m hunter", "python3 input.dat -m ***"),
        ("./app --db Tr0ub4dor=3x --password=--x 16384", "./app --db *** --password=*** 16384"),
        ("bash -lc 'cat input.dat'", 'bash -lc "cat input.dat"'),
        ("./app --pin 1234 --db-pass true -p 77", "./app --pin *** --db-pass *** -p ***"),
        ("./app --no-auth --size 9", "./app --no-auth --size 9"),
        ("./app WnE3d1h2NDI= WnE3d1h2NA==", "./app *** ***"),
        ("env API_KEY=1234 HOST=db sh -c 'env -H Zq7wXv42'", 'env API_KEY=*** HOST=*** sh -c "env -H ***"'),
        ("sh -c \"KEY='cat sh' cat input.dat; # sleep\"", 'sh -c "KEY=*** cat ***"'),
        ("/bin/sh /etc/passwd ''", ".../sh .../passwd ***"),
    ],
)
def test_a_command_keeps_only_what_is_no_secret(write, tmp_path, monkeypatch, typed, stored):
    write("input.dat", "")
    monkeypatch.chdir(tmp_path)
    assert stored_command(shlex.split(typed), keeps_arguments=False).text == (stored or typed)


def run(*options, secret="Zq7wXv42"):
    return mkltrace("run", *options, "--", "sh", "-c", f"printf '{dot()}'; exit 0", f"--token={secret}")


def test_no_result_of_a_run_holds_a_secret_unless_asked(tmp_path):
    said = run("-o", tmp_path / "p.html", "--log", tmp_path / "calls.log").stderr + run().stderr
    run("-o", tmp_path / "p.json")
    assert [text for text in (said, *(path.read_text() for path in tmp_path.iterdir())) if "Zq7wXv42" in text] == []
    assert "--token=Zq7wXv42" in run("--keep-arguments", "--format", "json").stderr


@pytest.mark.parametrize(("second", "are_reruns"), [("Zq7wXv42", True), ("other", False)])
def test_masked_commands_are_reruns_only_if_they_were_equal(tmp_path, second, are_reruns):
    run("-o", tmp_path / "1.json")
    run("-o", tmp_path / "2.json", secret=second)
    codes = {row["code"] for row in as_json("diff", tmp_path, tmp_path, "--max-slowdown", "10%")["diagnostics"]}
    assert ("best-runs" in codes) == are_reruns


def test_a_digest_is_of_no_use_without_the_user_s_key(tmp_path, monkeypatch):
    def digest_of(user):
        monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / user))
        return stored_command(["./app", "hunter"], keeps_arguments=False).digest

    assert digest_of("ada") == digest_of("ada") != digest_of("eve")
    assert (tmp_path / "ada" / "mkltrace").stat().st_mode & 0o077 == 0
