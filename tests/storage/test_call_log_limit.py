from mkltrace.storage import call_log
from tests.support import FORMATS, ingest


def test_a_call_log_is_refused_once_what_is_kept_of_it_passes_the_limit(monkeypatch):
    log = (FORMATS / "calls-2-openblas.log").read_bytes()
    monkeypatch.setattr(call_log, "MAX_KEPT_SIZE", len(log))
    assert ingest(log).complete
    assert "GB of kinds and messages" in ingest(log * 5).problems[0]
