import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

from mkltrace.routines.table import signature_of
from tests.real_mkl.support import calls_in, output_of
from tests.support import COMMAND, EXPECTED, LOGS, as_json, mkltrace
from tools.generate_routines import from_headers

PROGRAM = [sys.executable, str(Path(__file__).parent / "programs" / "program.py")]
MADE = {("DDOT", 5, None): 1, ("DDOT", 7, "outer"): 2, ("FFT", 64, "outer/inner"): 3}


def calls_by_rank(profile):
    """Of the one shape that each rank calls a different number of times."""
    (shape,) = (shape for shape in profile["shapes"] if shape["args"].get("n") == 7)
    return sum((Counter({part["rank"]: part["calls"]}) for part in shape["parts"]), Counter())


def test_a_piped_program_gives_exactly_its_calls(env):
    with subprocess.Popen([*PROGRAM, "plain"], env=env | {"MKL_VERBOSE": "1"}, stdout=subprocess.PIPE) as program:
        report = subprocess.check_output([*COMMAND, "--format", "json"], stdin=program.stdout)
    assert calls_in(json.loads(report)) == MADE


def test_run_finds_them_in_spite_of_an_inherited_output_file(env, tmp_path):
    done = mkltrace(
        "run", "--format", "json", "--", *PROGRAM, "plain", env=env | {"MKL_VERBOSE_OUTPUT_FILE": str(tmp_path / "x")}
    )
    profile = json.loads(done.stderr)
    assert (done.stdout, calls_in(profile)) == ("own line\n", MADE)


def test_regions_print_nothing_untraced_and_follow_mkl_to_its_file(env, tmp_path):
    assert output_of([*PROGRAM, "plain"], env) == "own line\n"
    output_of([*PROGRAM, "plain"], env | {"MKL_VERBOSE": "1", "MKL_VERBOSE_OUTPUT_FILE": str(tmp_path / "log")})
    assert calls_in(as_json(tmp_path / "log")) == MADE


def test_capture_finds_its_block_s_calls_and_switches_the_log_off_again(env, tmp_path):
    done = subprocess.run([*PROGRAM, "capture", tmp_path / "p.json"], env=env, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("own line\n1\n", "")
    assert calls_in(json.loads((tmp_path / "p.json").read_text())) == MADE | {("DDOT", 9, None): 1}


def test_capture_takes_no_calls_from_a_trace_around_it(env, tmp_path):
    done = mkltrace("run", "--format", "json", "--", *PROGRAM, "capture", tmp_path / "p.json", env=env)
    assert calls_in(json.loads(done.stderr)) == MADE | {("DDOT", n, None): 1 for n in (1, 9, 2)}


def test_four_ranks_merge_to_exact_counts(env, mpirun, tmp_path):
    output_of([*mpirun, *COMMAND, "run", "-o", f"{tmp_path}/prof/{{rank}}.json", "--", *PROGRAM, "plain"], env)
    profile = as_json(tmp_path / "prof")
    assert (calls_by_rank(profile), profile["calls"], len(profile["runs"])) == ({0: 2, 1: 3, 2: 4, 3: 5}, 30, 4)


def test_the_launcher_s_own_tags_give_the_ranks(env, mpirun):
    done = mkltrace("run", "--format", "json", "--", *mpirun, "--tag-output", *PROGRAM, "plain", env=env)
    assert calls_by_rank(json.loads(done.stderr)) == {0: 2, 1: 3, 2: 4, 3: 5}


def test_files_spread_over_mpi_ranks_give_the_local_result(mpirun, tmp_path):
    logs = [str(LOGS / name) for name in list(EXPECTED)[:9]] + [str(tmp_path / "gone.log")]
    done = subprocess.run(
        [*mpirun, *COMMAND, "--mpi", *logs, "-o", tmp_path / "p.json"], capture_output=True, text=True, timeout=100
    )
    assert (done.returncode, done.stderr.count("gone.log: No such file")) == (2, 1)
    assert json.loads((tmp_path / "p.json").read_text()) == as_json(*logs)


def test_the_table_of_routines_agrees_with_the_headers(env):
    def declared(signature):
        return [(parameter.name, parameter.type, parameter.is_written) for parameter in signature.parameters]

    installed = from_headers([Path(sys.prefix, "include")])
    known = [name for name in installed if signature_of(name)]  # a later MKL may add routines
    assert len(known) > 2600
    for name in known:
        assert declared(signature_of(name)) == declared(installed[name]), name
