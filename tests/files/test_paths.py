import os

from mkltrace.files.paths import expand


def test_pipes_and_devices_in_a_folder_are_no_logs_but_broken_links_are_named(write, tmp_path):
    write("app.log", "")
    os.mkfifo(tmp_path / "fifo")
    (tmp_path / "device").symlink_to("/dev/zero")
    (tmp_path / "broken").symlink_to("gone")
    (tmp_path / "loop").symlink_to("loop")
    assert [os.path.basename(path) for path in expand([str(tmp_path)])] == ["app.log", "broken", "loop"]
    assert expand([str(tmp_path / "fifo")]) == [str(tmp_path / "fifo")]
