import mkltrace
from mkltrace.commands.capture import Captured
from mkltrace.pytest_plugin.recorder import Recorder
from tests.support import gemm


def test_ilaenv_is_left_out_as_only_a_log_has_it(write, tmp_path):
    ilaenv = "MKL_VERBOSE ILAENV(9,D, ,0,0,0,0) 1.00us CNR:OFF Dyn:1 FastMM:1 TID:0  NThr:1\n"
    logged = mkltrace.load(write("test.log", gemm() + ilaenv))
    recorder = Recorder(tmp_path)
    recorder._add(Captured(logged._model))
    assert (logged.calls, recorder.profile.total.calls, recorder.import_calls) == (2, 1, 0)
