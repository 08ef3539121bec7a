from mkltrace.launch.history import MAX_SAMPLES, History
from mkltrace.model.profile import Sample


def test_the_history_is_bounded_and_keeps_its_peak():
    history = History()
    for step in range(20_000):
        history.add(Sample(step * 50_000_000, 999 if step == 777 else 1, step))
    assert MAX_SAMPLES // 2 <= len(history.samples) <= MAX_SAMPLES
    assert (max(sample.memory_bytes for sample in history.samples), history.samples[-1].calls) == (999, 19_999)
