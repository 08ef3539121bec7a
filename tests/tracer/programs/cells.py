"""Run a cell, free its code, and put secrets where its file name was. Each step waits for a byte on stdin."""

import itertools
import os


def wait():
    return os.write(2, b"%d\n" % os.getpid()) and (os.read(0, 1) or os._exit(0))


for number in itertools.count():
    exec(compile("wait()", f"<cell {number:040}>", "exec"))
    secrets = [f"secret {each:040}" for each in range(1000)]
    wait()
    del secrets
