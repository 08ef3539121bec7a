"""mkltrace.advise, checked by replay."""

import pytest

import mkltrace
from tests.support import line


def test_a_finding_gets_its_measured_gain(write):
    log = write("app.log", 20 * line("DGETRI(200,@,200,@,@,9000,0)", time="50ms"))
    with pytest.warns(UserWarning, match="the calls were not made with OpenBLAS|busy"):
        (finding,) = mkltrace.advise(log, replay=True, library="openblas", budget_s=5)
    assert finding["rule"] == "explicit-inverse"
    assert finding["gain"]


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"library": "mkl"}, "need replay=True"),
        ({"budget_s": 1}, "need replay=True"),
        ({"replay": True, "budget_s": 0}, "budget_s is a positive"),
        ({"replay": True, "library": ["mkl", "blis"]}, "names such as 'mkl'"),
    ],
)
def test_a_wrong_option_is_named(keywords, message):
    with pytest.raises(mkltrace.Error, match=message):
        mkltrace.advise("app.log", **keywords)
