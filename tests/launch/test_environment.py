import os

import pytest

from mkltrace.launch.environment import rank_in, traced_environment


def test_the_launcher_s_rank_comes_before_slurm_s():
    assert rank_in({"SLURM_PROCID": "1", "PALS_RANKID": "9"}) == 9


def test_only_the_chosen_libraries_are_switched_on_and_their_lines_go_to_stdout():
    traced = traced_environment({"MKL_VERBOSE": "2", "MKL_VERBOSE_OUTPUT_FILE": os.devnull}, ["mkl", "cublas"])
    assert traced.items() >= {"MKL_VERBOSE": "2", "CUBLAS_LOGINFO_DBG": "1", "CUBLAS_LOGDEST_DBG": "stdout"}.items()
    assert not {"MKL_VERBOSE_OUTPUT_FILE", "ONEDNN_VERBOSE"} & set(traced)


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
    assert traced_environment(given, ["onednn"])["ONEDNN_VERBOSE"] == seen


def test_pytest_s_options_change_only_where_lines_must_go_to_stdout():
    given = {"PYTEST_ADDOPTS": "-x"}
    assert traced_environment(given, ["mkl"], "/inlet")["PYTEST_ADDOPTS"] == "-x"
    assert traced_environment(given, ["mkl", "onednn"], "/inlet")["PYTEST_ADDOPTS"] == "--capture=sys -x"
