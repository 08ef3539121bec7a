from types import SimpleNamespace

import pytest

from mkltrace.launch import idle_cores

S = 10**9


@pytest.mark.parametrize(
    ("siblings", "quota", "busy_s", "idle_ns"),
    [("0123", 4, 10, 30 * S), ("0123", 4, 40, 0), ("0011", 4, 10, 10 * S), ("0123", 1, 10, 0), ("0123", 4, 0, None)],
    ids=["three idle cores", "a busy machine", "hyperthreads", "a quota", "no accounts"],
)
def test_the_idle_time_of_four_cores_in_ten_seconds(monkeypatch, tmp_path, siblings, quota, busy_s, idle_ns):
    for core, group in enumerate(siblings):
        (tmp_path / f"cpu{core}").write_text(group)
    monkeypatch.setattr(idle_cores, "_SIBLINGS", f"{tmp_path}/cpu{{}}")
    monkeypatch.setattr(idle_cores, "allowed_cores", lambda: [0, 1, 2, 3])
    monkeypatch.setattr(idle_cores, "usable_cores", lambda: quota)
    monkeypatch.setattr(idle_cores, "time", SimpleNamespace(monotonic_ns=iter([0, 10 * S]).__next__))
    monkeypatch.setattr(idle_cores, "_busy_ns", iter([S, S + busy_s * S]).__next__)
    meter = idle_cores.IdleMeter()
    meter.stop()
    assert meter.idle_ns == idle_ns
