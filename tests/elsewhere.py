"""Run commands as if on another system: python -m tests.elsewhere PLATFORM, with the steps as JSON on stdin.

A step is a command's words with the text of its stdin, or else Python code. Their outputs go to outputs.json.
"""

import json
import os
import select
import signal
import sys
import tempfile
from importlib import import_module
from pathlib import Path

# These choose their own code by the system, and would choose what this machine lacks.
OTHERS = "click concurrent.futures ctypes greenlet msgspec platform psutil pytest sqlite3 subprocess tabulate zstandard"
NOT_ON_MACOS = {
    os: "getxattr memfd_create pidfd_open pipe2 posix_fadvise sched_getaffinity splice waitid",
    signal: "sigtimedwait sigwaitinfo struct_siginfo",
    select: "epoll",
}
NOT_ON_WINDOWS = {
    os: "O_CLOEXEC O_NONBLOCK confstr confstr_names fork getegid geteuid getgid getpgid getpgrp getuid killpg makedev "
    "openpty pread register_at_fork sysconf tcgetpgrp uname wait4",
    signal: "SIGALRM SIGCHLD SIGCONT SIGHUP SIGKILL SIGPIPE SIGQUIT SIGSTOP SIGUSR1 SIGUSR2 SIGXCPU pthread_sigmask",
    select: "poll select",  # there it takes only sockets
}


def become(platform):
    for name in OTHERS.split():
        import_module(name)
    for missing in [NOT_ON_MACOS, NOT_ON_WINDOWS] if platform == "win32" else [NOT_ON_MACOS]:
        for module, names in missing.items():
            for name in names.split():
                vars(module).pop(name, None)
    if platform == "win32":
        sys.modules |= dict.fromkeys(["fcntl", "grp", "pty", "pwd", "resource", "termios"])
    sys.platform = platform


def run(step):
    if isinstance(step, str):
        return exec(step, {})
    sys.argv[1:], text = step
    read_end, write_end = os.pipe()
    os.write(write_end, text.encode())
    os.close(write_end)
    os.dup2(read_end, 0)
    return import_module("mkltrace.cli").main()


def outputs_of(step):
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        os.dup2(stdout.fileno(), 1)
        os.dup2(stderr.fileno(), 2)
        try:
            exit_code = run(step) or 0
        except SystemExit as request:
            exit_code = int(request.code)
        except Exception as error:
            exit_code = f"{type(error).__name__}: {error}"
        sys.stdout.flush()
        stdout.seek(0)
        stderr.seek(0)
        outputs = {"stdout": stdout.read().decode(), "stderr": stderr.read().decode(), "exit": f"{exit_code}\n"}
    return {stream: text for stream, text in outputs.items() if text}


if __name__ == "__main__":
    steps = json.load(sys.stdin)
    become(sys.argv[1])
    Path("outputs.json").write_text(json.dumps({name: outputs_of(step) for name, step in steps.items()}))
