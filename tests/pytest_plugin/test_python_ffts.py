"""The FFTs of NumPy in a baseline of tests."""

import json

SUITE = """
    import os
    import numpy as np

    def test_one():
        for _ in range(1 + ("MORE" in os.environ)):
            np.fft.rfft(np.ones(64))

    def test_two():
        test_one()
    """
BASELINE = "--mkltrace-baseline=calls.json"


def test_an_entry_of_the_first_release_passes_with_a_note_until_it_is_updated(project):
    project.write("test_ffts.py", SUITE)
    tests = {"test_ffts.py::test_one": [], "test_ffts.py::test_two": []}
    project.write("calls.json", json.dumps({"schema": 1, "kind": "pytest", "seen_by": ["tracer"], "tests": tests}))
    note = "The FFTs of NumPy and SciPy are not compared until --mkltrace-update:"

    run = project.pytest(BASELINE)
    assert run.exit_code == 0
    assert f"{note} 2 tests" in run.output

    assert project.pytest(BASELINE, "--mkltrace-update", "-k", "one").exit_code == 0
    run = project.pytest(BASELINE, MORE="1")
    assert (list(run.failures), run.passed) == (["test_one"], {"test_two"})
    assert f"{note} 1 test" in run.output
