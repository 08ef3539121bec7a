import os
import subprocess
import sys

import pytest

from mkltrace.launch.environment import with_logs
from mkltrace.tracer.rank_variables import rank_in


def test_the_launcher_s_rank_comes_before_slurm_s():
    assert rank_in({"SLURM_PROCID": "1", "PALS_RANKID": "9"}) == 9


@pytest.mark.parametrize(
    ("outer", "inner"),
    [
        ("SLURM_PROCID=1 PMIX_RANK=1 SLURM_STEP_NUM_TASKS=2", "PMI_RANK={} PMI_SIZE=4"),
        ("SLURM_PROCID=1 PMIX_RANK=1 SLURM_STEP_NUM_TASKS=8", "PMI_RANK={} PMI_SIZE=4"),
        ("SLURM_PROCID=1 PMI_RANK=1 PMI_SIZE=2", "PMIX_RANK={}"),
        ("SLURM_PROCID=1 PMI_RANK=1 PMI_SIZE=2", "RANK={} WORLD_SIZE=4"),
        ("OMPI_COMM_WORLD_RANK=1 PMIX_RANK=1 OMPI_COMM_WORLD_SIZE=2", "PMI_RANK={} PMI_SIZE=4"),
        ("PMI_RANK=0 PMI_SIZE=1", "SLURM_PROCID={} SLURM_STEP_NUM_TASKS=4"),
        ("RANK=8", "SLURM_PROCID={0} PMI_RANK={0} PMI_SIZE=4"),
    ],
)
def test_nested_launchers_give_each_rank_its_own_number(outer, inner):
    environments = (dict(word.split("=") for word in f"{outer} {inner.format(rank)}".split()) for rank in range(4))
    assert [rank_in(environment) for environment in environments] == [0, 1, 2, 3]


def test_the_variable_that_was_set_last_counts_although_its_launcher_has_fewer_ranks():
    code = "import os; from mkltrace.tracer.rank_variables import rank_in; print(rank_in(os.environ))"
    script = f"PMI_RANK=1 PMI_SIZE=2 {sys.executable} -c '{code}'; true"
    outer = {"OMPI_COMM_WORLD_RANK": "5", "OMPI_COMM_WORLD_SIZE": "64"}
    assert subprocess.check_output(["sh", "-c", script], env=os.environ | outer) == b"1\n"


def test_only_the_chosen_libraries_are_switched_on_and_no_buffer_is_changed():
    assert with_logs({"MKL_VERBOSE": "2"}, ["mkl", "cublas"], needs_stdout=False) == {
        "MKL_VERBOSE": "2",
        "CUBLAS_LOGINFO_DBG": "1",
        "CUBLAS_LOGDEST_DBG": "stdout",
        "MKLTRACE_TRACING": "1",
    }


@pytest.mark.parametrize(("switch", "is_kept"), [("1", True), ("0", False)])
def test_the_user_s_log_file_gets_only_a_log_that_the_user_asked_for(switch, is_kept):
    given = {"MKL_VERBOSE": switch, "MKL_VERBOSE_OUTPUT_FILE": os.devnull}
    assert ("MKL_VERBOSE_OUTPUT_FILE" in with_logs(given, ["mkl"], needs_stdout=False)) == is_kept


@pytest.mark.parametrize("name", ["MV2_COMM_WORLD_RANK", "FLUX_TASK_RANK", "JSM_NAMESPACE_RANK", "RANK"])
def test_other_launchers_give_the_rank(name):
    assert rank_in({name: "5", "SLURM_PROCID": "1"}) == 5


def test_torchrun_s_rank_comes_before_that_of_the_launcher_that_started_it():
    assert rank_in({"OMPI_COMM_WORLD_RANK": "1", "RANK": "9", "TORCHELASTIC_RUN_ID": "none"}) == 9
    assert rank_in({"OMPI_COMM_WORLD_RANK": "1", "RANK": "9"}) == 1


@pytest.mark.parametrize(
    ("given", "seen"),
    [
        ({}, "1"),
        ({"ONEDNN_VERBOSE": "none"}, "1"),
        ({"ONEDNN_VERBOSE": "2"}, "2"),
        ({"ONEDNN_VERBOSE": "profile_exec,filter=matmul"}, "profile_exec,filter=matmul"),
        ({"ONEDNN_VERBOSE": "dispatch"}, "dispatch,profile_exec"),
        ({"ONEDNN_VERBOSE": "all,none,error"}, "all,none,error,profile_exec"),
        ({"DNNL_VERBOSE": "all"}, "all"),  # which a new ONEDNN_VERBOSE=1 would overrule
    ],
)
def test_onednn_keeps_the_user_s_flags_and_logs_its_calls(given, seen):
    assert with_logs(given, ["onednn"], needs_stdout=True)["ONEDNN_VERBOSE"] == seen


def test_pytest_s_options_change_only_where_lines_must_go_to_stdout():
    given = {"PYTEST_ADDOPTS": "-x"}
    assert with_logs(given, ["mkl"], needs_stdout=False)["PYTEST_ADDOPTS"] == "-x"
    assert with_logs(given, ["mkl", "onednn"], needs_stdout=True)["PYTEST_ADDOPTS"] == "--capture=sys -x"
