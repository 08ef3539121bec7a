"""The files have the forms of cgroups(7), proc(5) and the kernel's guides to CFS bandwidth control and cgroup v2."""

import pytest

from mkltrace import cores

V1 = {"cgroup": "4:memory:/other\n2:cpu,cpuacct:/job/step\n0::/\n", "type": "cgroup cgroup rw,cpu,cpuacct"}
V2 = {"cgroup": "0::/job/step\n", "type": "cgroup2 cgroup2 rw"}


@pytest.mark.parametrize(
    ("version", "root", "files", "expected"),
    [
        (V2, "/", {"job/step/cpu.max": "200000 100000"}, 2),
        (V2, "/", {"job/step/cpu.max": "150000 100000"}, 2),
        (V2, "/", {"job/step/cpu.max": "5000 100000"}, 1),
        (V2, "/", {"job/step/cpu.max": "max 100000", "job/cpu.max": "300000 100000"}, 3),
        (V2, "/", {"job/step/cpu.max": "9900000 100000", "another/cpu.max": "100000 100000"}, 16),
        (V1, "/", {"job/step/cpu.cfs_quota_us": "200000", "job/step/cpu.cfs_period_us": "50000"}, 4),
        (V1, "/", {"job/step/cpu.cfs_quota_us": "-1", "job/step/cpu.cfs_period_us": "100000"}, 16),
        (V1, "/job/step", {"cpu.cfs_quota_us": "300000", "cpu.cfs_period_us": "100000"}, 3),  # as in Docker
    ],
)
def test_the_tightest_quota_on_the_way_to_the_root_limits_the_cores(tmp_path, version, root, files, expected):
    mounts = f"22 1 8:1 / / rw - ext4 /dev/sda1 rw\n30 22 0:26 {root} {tmp_path} rw shared:4 - {version['type']}\n"
    for name, text in {"cgroup": version["cgroup"], "mountinfo": mounts, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert cores.usable_cores(str(tmp_path)) == expected


def test_without_cgroups_all_allowed_cores_are_usable(tmp_path):
    assert cores.usable_cores(str(tmp_path)) == 16


@pytest.fixture(autouse=True)
def _sixteen_cores(monkeypatch):
    monkeypatch.setattr(cores, "allowed_cores", lambda: list(range(16)))
