import pytest

from mkltrace.launch.route import Route, choose_route


@pytest.mark.parametrize(
    ("command", "uses_inlet"),
    [
        (["pytest", "tests"], True),
        (["pytest", "-k", "mpirun"], True),
        (["python", "heat.py", "--model", "flux", "--steps", "3"], True),
        (["flux", "run", "-n2", "./app"], False),
        (["python", "-c", "print('srun')"], True),
        (["/opt/mpi/bin/mpiexec.hydra", "-n", "2", "./app"], False),
        (["env", "A=1", "srun", "-l", "./app"], False),
        (["bash", "-c", "cd work && mpirun ./app"], False),
    ],
)
def test_only_a_launcher_sends_the_lines_to_stdout(command, uses_inlet):
    assert choose_route(command, has_phases=False) == Route(uses_inlet, {})


def test_a_launcher_counts_in_a_script_but_not_in_its_comments(write):
    assert not choose_route([str(write("job", "#!/bin/bash\nsrun ./app\n"))], has_phases=False).uses_inlet
    assert choose_route([str(write("job", "#!/bin/bash\n./app # no srun\n"))], has_phases=False).uses_inlet


def test_without_stdbuf_phases_need_stdout(monkeypatch):
    monkeypatch.setenv("PATH", "/nowhere")
    assert choose_route(["./app"], has_phases=True) == Route(False, {})
