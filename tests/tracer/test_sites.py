"""Which frame is the site, and what it is called."""

import pytest

from mkltrace.tracer.sites import Sites

NUMPY = "/opt/venv/lib/python3.12/site-packages/numpy/linalg/_linalg.py"
STANDARD = "/usr/lib/python3.12/"


@pytest.fixture
def place(tmp_path, monkeypatch):
    """In a checkout's build folder. Frames are file, line and function, the innermost first."""
    (tmp_path / ".git").mkdir()
    (tmp_path / "build").mkdir()
    monkeypatch.chdir(tmp_path / "build")

    def place(*frames, scripts=()):
        fields = [str(field).format(checkout=tmp_path) for frame in frames for field in frame]
        return Sites(scripts).place_of("\t".join(["python", *fields]).encode(), False)

    return place


def test_the_site_is_the_user_s_innermost_frame_and_the_stack_has_all(place):
    found = place(
        (NUMPY, 5, "inv"), ("{checkout}/src/fit.py", 7, "main.<locals>.step"), (f"{STANDARD}runpy.py", 9, "run")
    )
    assert found == (
        "../src/fit.py:7",
        "step",
        ("run (runpy.py:9)", "step (../src/fit.py:7)", "inv (numpy/linalg/_linalg.py:5)"),
    )


def test_the_line_that_starts_a_worker_is_not_the_user_s(place):
    found = place(
        (NUMPY, 5, "inv"), (f"{STANDARD}multiprocessing/spawn.py", 3, "spawn_main"), ("<string>", 1, "<module>")
    )
    assert found.site == "numpy/linalg/_linalg.py:5"


@pytest.mark.parametrize(
    ("inner", "outer", "site"),
    [
        ("<string>", "fit.py", "fit.py:7"),
        ("<sympy-generated-3>", "<ipython-input-12-9f3a01bc55de>", "In[12]:7"),
        ("<ipython-input-12-9f3a01bc55de>", "fit.py", "In[12]:2"),
        ("<string>", NUMPY, "<string>:2"),
        ("<frozen importlib._bootstrap>", NUMPY, "numpy/linalg/_linalg.py:7"),
    ],
)
def test_a_frame_without_a_file_is_the_site_only_if_none_is_better(place, inner, outer, site):
    assert place((inner, 2, "f"), (outer, 7, "g")).site == site


@pytest.mark.parametrize(
    ("file", "name"),
    [
        ("<ipython-input-12-9f3a01bc55de>", "In[12]"),
        ("/tmp/ipykernel_4711/924172016.py", "cell 924172016"),
        ("<string>", "<string>"),
        ("/elsewhere/fit.py", ".../fit.py"),
        ("{checkout}/build/a\\x09b.py", "a\tb.py"),
    ],
)
def test_the_name_of_a_file(place, file, name):
    assert place((NUMPY, 5, "inv"), (file, 2, "f")).site == f"{name}:2"


def test_a_pickled_function_gets_its_script_only_if_that_is_certain(place, write):
    first, second = (write(f"build/{name}.py", "\ndef work():\n    pass\n") for name in ("first", "second"))
    pickled = ("<dynamic-code>", 3, "work")
    assert place(pickled, scripts=[first]).site == "first.py:3"
    assert place(pickled, scripts=[first, second]).site == "<dynamic-code>:3"
    assert place(("<dynamic-code>", 1, "work"), scripts=[first]).site == "<dynamic-code>:1"
