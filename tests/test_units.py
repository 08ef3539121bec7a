import pytest

from mkltrace import units


@pytest.mark.parametrize(
    ("ns", "text"),
    [
        (0, "0 ns"),
        (999, "999 ns"),
        (1000, "1.00 us"),
        (99_960, "100 us"),
        (999_600, "1.00 ms"),
        (12_345_680 * 10**6, "12,346 s"),
    ],
)
def test_durations(ns, text):
    assert units.duration(ns) == text


@pytest.mark.parametrize(
    ("text", "ns"), [("37ns", 37), ("1.5 ms", 1_500_000), ("2", 2 * 10**9), ("1e-3s", 10**6), ("2min", 120 * 10**9)]
)
def test_reading_durations(text, ns):
    assert units.parse_duration(text) == ns


@pytest.mark.parametrize("text", ["-5ms", "5%", "5 parsecs"])
def test_what_is_no_duration_is_refused(text):
    with pytest.raises(ValueError, match="not a time"):
        units.parse_duration(text)
