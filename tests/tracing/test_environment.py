import os

from mkltrace.tracing.environment import rank_in, traced_environment


def test_the_launcher_s_rank_comes_before_slurm_s():
    assert rank_in({"SLURM_PROCID": "1", "PALS_RANKID": "9"}) == 9


def test_only_the_chosen_libraries_are_switched_on_and_their_lines_go_to_stdout():
    traced = traced_environment({"MKL_VERBOSE": "2", "MKL_VERBOSE_OUTPUT_FILE": os.devnull}, ["mkl", "cublas"])
    assert traced.items() >= {"MKL_VERBOSE": "2", "CUBLAS_LOGINFO_DBG": "1", "CUBLAS_LOGDEST_DBG": "stdout"}.items()
    assert not {"MKL_VERBOSE_OUTPUT_FILE", "ONEDNN_VERBOSE"} & set(traced)
