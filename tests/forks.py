"""Run `python -m MODULE` in a fork of a server that has imported that module's package, and done nothing else.

Imports take three quarters of a short command's time, and the tests run a thousand. Each fork is still a process of its
own, with real pipes and a real exit, and none sees what another did. This file is also the server's program.
"""

import atexit
import gc
import os
import pickle
import runpy
import select
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from importlib import import_module
from pathlib import Path

# The servers' imports read none of these. Any other variable might change how Python or a module starts.
LATE_VARIABLES = {
    "COLUMNS",
    "MKLTRACE_TMPDIR",
    "MKL_LIBRARY",
    "MKL_NUM_THREADS",
    "MKL_VERBOSE",
    "MKL_VERBOSE_OUTPUT_FILE",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "PYTEST_CURRENT_TEST",
    "PYTEST_DISABLE_PLUGIN_AUTOLOAD",
    "PYTEST_XDIST_WORKER",
    "XDG_STATE_HOME",
}
_NEVER_IN_A_COMMAND = ("mkltrace.api", "mkltrace.pytest_plugin")
_MAX_MESSAGE = 1 << 18


class Forks:
    """The tests' end of a server, which starts with the first command and runs one at a time."""

    def __init__(self, module, late_variables=()):
        self._module = module
        self._late_variables = LATE_VARIABLES.union(late_variables)
        self._environment = self._early_part(os.environ)
        self._requests = None

    def run(self, arguments, *, input, env, cwd, timeout, fresh=False, **settings):
        """Return what `subprocess.run` would, with the output captured as bytes.

        It gets a fresh interpreter if that is asked for, or if a fork would miss anything that the test set up.
        """
        words = list(map(str, arguments))
        if fresh or settings or os.environ.get("MKLTRACE_TEST_FRESH") or not self._can_fork(env, cwd):
            command = [sys.executable, "-m", self._module, *words]
            return subprocess.run(
                command, input=input, env=env, cwd=cwd, timeout=timeout, capture_output=True, **settings
            )
        return self._run_in_a_fork(words, input, env, cwd, timeout)

    def _can_fork(self, environment, cwd):
        has_its_own_package = cwd is not None and Path(cwd, self._module).exists()
        return self._early_part(environment) == self._environment and not has_its_own_package

    def _early_part(self, environment):
        return {name: value for name, value in environment.items() if name not in self._late_variables}

    def _run_in_a_fork(self, arguments, data, environment, cwd, timeout):
        self._requests = self._requests or self._start_server()
        folder = os.open(cwd or ".", os.O_PATH)
        answers, its_answers = socket.socketpair(type=socket.SOCK_SEQPACKET)
        (its_stdin, to_stdin), (stdout, its_stdout), (stderr, its_stderr) = os.pipe(), os.pipe(), os.pipe()
        handed = [its_answers.detach(), folder, its_stdin, its_stdout, its_stderr]
        socket.send_fds(self._requests, [pickle.dumps((arguments, environment))], handed)
        _close(handed)
        with answers:
            answers.settimeout(timeout)
            pid = int(answers.recv(_MAX_MESSAGE))
            try:
                outputs = _communicate(to_stdin, data, [stdout, stderr], timeout)
                exit_code = int(answers.recv(_MAX_MESSAGE))
            except BaseException:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
                raise
        return subprocess.CompletedProcess(arguments, exit_code, *outputs)

    def _start_server(self):
        ours, its = socket.socketpair(type=socket.SOCK_SEQPACKET)
        # Python chooses how to buffer its streams as it starts, so they are pipes already.
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        with its:
            command = [sys.executable, __file__, self._module, str(its.fileno())]
            server = subprocess.Popen(command, env=self._environment, pass_fds=[its.fileno()], **pipes)
        if not ours.recv(_MAX_MESSAGE):
            raise RuntimeError(server.communicate()[1].decode())
        atexit.register(server.communicate)
        atexit.register(ours.close)  # this comes first, and ends the server
        return ours


def _close(descriptors):
    for descriptor in descriptors:
        os.close(descriptor)


def _communicate(to_stdin, data, pipes, timeout):
    """Write the data, and return all that comes out of each of the pipes. Closes every descriptor."""
    deadline = time.monotonic() + timeout
    unsent, received = memoryview(data), {pipe: bytearray() for pipe in pipes}
    readers, writers = set(pipes), {to_stdin}
    try:
        while readers or writers:
            readable, writable, _ = select.select(readers, writers, [], max(deadline - time.monotonic(), 0))
            if time.monotonic() > deadline:
                raise TimeoutError(f"the command took over {timeout} s")
            for pipe in readable:
                if block := os.read(pipe, _MAX_MESSAGE):
                    received[pipe] += block
                else:
                    readers.remove(pipe)
                    os.close(pipe)
            if writable:
                try:
                    unsent = unsent[os.write(to_stdin, unsent[: select.PIPE_BUF]) :]
                except BrokenPipeError:
                    unsent = b""
                if not unsent:
                    os.close(writers.pop())
    finally:
        _close(readers | writers)
    return [bytes(output) for output in received.values()]


def import_ahead(module):
    """Import the module, and of our own all the rest. Not so for pytest: what its plugin imports is under test."""
    package = import_module(module)
    if module == "mkltrace":
        root = Path(package.__file__).parents[1]
        for path in sorted(root.glob("mkltrace/**/[!_]*.py")):
            name = ".".join(path.relative_to(root).with_suffix("").parts)
            if not name.startswith(_NEVER_IN_A_COMMAND):
                import_module(name)


def _serve(requests):
    """Fork for each request. Return True in the fork, once it is ready to run the command, and False at the end."""
    requests.send(b"ready")
    while True:
        request, descriptors, _, _ = socket.recv_fds(requests, _MAX_MESSAGE, 5)
        if not request:
            return False
        answers, folder, *streams = descriptors
        if pid := os.fork():
            _close([folder, *streams])
            with socket.socket(fileno=answers) as client, suppress(BrokenPipeError):
                client.send(b"%d" % pid)
                client.send(b"%d" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
        else:
            _become_the_command(*pickle.loads(request), folder, streams)
            _close([requests.detach(), *descriptors])
            return True


def _become_the_command(arguments, environment, folder, streams):
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
    os.fchdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv[1:] = arguments
    sys.path.insert(0, os.getcwd())


def main(module, descriptor):
    del sys.path[0]  # the folder of the tests
    import_ahead(module)
    gc.freeze()  # or each fork's collections would copy all of its memory
    if _serve(socket.socket(fileno=int(descriptor))):
        runpy.run_module(module, run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
