import pytest

from mkltrace.errors import Error
from mkltrace.files.output import writing
from tests.support import dot, ingest


def test_a_failed_write_leaves_the_old_file_and_no_other(write, tmp_path):
    def fill_the_disk():
        with writing(str(path)) as file:
            file.write(b"half")
            raise OSError(28, "No space left on device")

    path = write("out.csv", "old")
    with pytest.raises(Error, match=r"out\.csv: No space left"):
        fill_the_disk()
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


@pytest.mark.parametrize("extension", ["gz", "bz2", "xz", "zst"])
def test_output_is_compressed_as_its_name_says(tmp_path, extension):
    path = tmp_path / f"app.log.{extension}"
    with writing(str(path)) as file:
        file.write(dot().encode() * 100)
    assert path.stat().st_size < 400
    assert ingest(path.read_bytes()).total.calls == 100


def test_a_read_only_file_is_not_replaced(write):
    path = write("out.csv", "old")
    path.chmod(0o444)
    with pytest.raises(Error, match="read-only"), writing(str(path)):
        pass
    assert path.read_text() == "old"
