import shutil

from tests.support import ROOT
from tests.tracer.support import Traced, build


def test_all_calls_of_many_live_threads_count_and_only_the_first_threads_ask_for_the_limit(tmp_path):
    shutil.copy(ROOT / "benchmarks/tracer/threads.c", tmp_path)
    traced = Traced(tmp_path, build(tmp_path, "threads.c", "openblas"), "300", env={"OPENBLAS_NUM_THREADS": "1"})
    assert (traced.counts("threads"), traced.profile["complete"]) == ({1: 6 * 256, None: 6 * 44}, True)
