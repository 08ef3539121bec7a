"""How many cores this process can keep busy."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress

_QUOTA_FILES = {"cgroup2": ["cpu.max"], "cgroup": ["cpu.cfs_quota_us", "cpu.cfs_period_us"]}  # by file system


def allowed_cores() -> list[int]:
    """Return the cores on which it may run."""
    return sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else list(range(os.cpu_count() or 1))


def usable_cores(process: str = "/proc/self") -> int:
    """Return their number, or less under a cgroup's quota of CPU time, as with `docker --cpus` or in Kubernetes."""
    limits = [len(allowed_cores())]
    with suppress(OSError):
        for folder, file_names in _cgroups_of(process):
            with suppress(OSError, ValueError):  # it has no such controller, or its quota is "max"
                quota_us, period_us = (int(word) for name in file_names for word in _text_of(folder, name).split())
                limits += [math.ceil(quota_us / period_us)] if quota_us > 0 else []
    return min(limits)


def _cgroups_of(process: str) -> Iterator[tuple[str, list[str]]]:
    """Yield the folder of its cgroup and of each above that, as all their quotas hold, with the files of a quota."""
    paths = {}
    for line in _text_of(process, "cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or "cpu" in controllers.split(","):
            paths["cgroup" if controllers else "cgroup2"] = path
    for line in _text_of(process, "mountinfo").splitlines():
        mount, _, source = line.partition(" - ")
        root, folder = mount.split()[3:5]  # a container may see only its own branch
        file_system = source.partition(" ")[0]
        if file_system in paths:
            for name in ["", *os.path.relpath(paths[file_system], root).split("/")]:
                folder = os.path.join(folder, name)
                yield folder, _QUOTA_FILES[file_system]


def _text_of(folder: str, name: str) -> str:
    with open(os.path.join(folder, name), errors="replace") as file:
        return file.read()
