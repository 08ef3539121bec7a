import bz2
import gzip
import io
import json
import lzma
import random
import tarfile
import zipfile

import pytest
import zstandard

from mkltrace.files.blocks import MAX_LINE, whole_lines
from tests.support import BANNER, FORMATS, counts, dot, gemm, in_blocks, ingest, saved

LOG = (BANNER + "".join(gemm(8 + i % 97, time=f"{i % 900}.{i % 100:02}us") for i in range(6000))).encode()
SHORT = BANNER + gemm() + "résidu 1e-9\n" + dot()
COMPRESSORS = {
    "gzip": gzip.compress,
    "bzip2": lambda data: bz2.compress(data, 1),
    "xz": lambda data: lzma.compress(data, preset=0),
    "zstd": zstandard.ZstdCompressor(write_checksum=True).compress,
}
each_format = pytest.mark.parametrize("name", COMPRESSORS)


@each_format
def test_joined_archives_read_whole(name):
    compress = COMPRESSORS[name]
    profile = ingest(compress(LOG[:300_001]) + compress(b"") + compress(LOG[300_001:]))
    assert (counts(profile), profile.damaged, profile.complete) == ({"DGEMM": 6000}, 0, True)


@each_format
def test_an_archive_that_arrives_a_byte_at_a_time_reads_whole(name):
    data = COMPRESSORS[name](SHORT.encode()) * 2
    assert saved(ingest(*in_blocks(data, 1))) == saved(ingest(SHORT * 2))


@each_format
def test_a_cut_archive_gives_what_it_holds_and_is_incomplete(name):
    data = COMPRESSORS[name](LOG)
    profile = ingest(data[: len(data) * 3 // 4])
    assert profile.problems == [f"app.log: the {name} data is cut short"]
    assert 2000 < profile.total.calls < 6000


@each_format
def test_no_cut_goes_unnoticed(name):
    data = COMPRESSORS[name](SHORT.encode())
    assert not any(ingest(data[:size]).complete for size in range(4, len(data), 3))
    assert not ingest(data[:-1]).complete


@each_format
def test_a_corrupt_archive_keeps_what_precedes_the_fault(name):
    data = bytearray(COMPRESSORS[name](LOG))
    data[-40:-20] = random.Random(1).randbytes(20)
    profile = ingest(bytes(data))
    assert not profile.complete
    assert profile.total.calls > 4000


@each_format
def test_text_after_an_archive_is_not_dropped_silently(name):
    profile = ingest(COMPRESSORS[name](SHORT.encode()) + dot().encode())
    assert (profile.total.calls, profile.complete) == (2, False)


def test_zstd_with_a_long_window_and_pzstd_s_skippable_frames():
    parameters = zstandard.ZstdCompressionParameters(window_log=31)
    writer = zstandard.ZstdCompressor(compression_params=parameters).compressobj()
    data = b"\x50\x2a\x4d\x18\x04\0\0\0abcd" + writer.compress(LOG) + writer.flush()
    assert ingest(data * 2).total.calls == 12000


def test_a_time_that_a_cut_may_have_shortened_is_damage():
    record = b"dnnl_verbose,exec,cpu,sum,jit,undef,src_f32::blocked:a:f0,,,16,12.5\n"
    data = gzip.compress(record * 2, compresslevel=0)
    profile = ingest(data[: -len(b".5\n") - 8])
    assert (profile.total.time_ns, profile.damaged) == (12_500_000, 1)


@pytest.mark.parametrize(
    "data",
    [
        SHORT.replace("\n", "\r\n").encode(),
        SHORT.replace("\n", "  \n").encode(),
        SHORT.rstrip().encode(),
        SHORT.encode("latin-1"),
        SHORT.encode("utf-8-sig"),
        SHORT.replace("\n", "\r\n").encode("utf-16"),
        ("\ufeff" + SHORT).encode("utf-16-be"),
        SHORT.encode("utf-32"),
        gzip.compress(SHORT.encode("utf-16")),
        gzip.compress(bz2.compress(SHORT.encode())),
        SHORT.encode().replace("résidu".encode(), bytes(range(11, 256))),
    ],
    ids=range(11),
)
def test_other_encodings_give_the_result_of_the_clean_file(data, loops):
    assert saved(ingest(data)) == saved(ingest(SHORT))


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_a_log_in_utf_16_without_a_mark_loses_no_call(encoding):
    assert counts(ingest(SHORT.encode(encoding))) == {"DGEMM": 1, "DDOT": 1}


@pytest.mark.parametrize("start", [b"\0", b"\0\0", b"x\0", b"\0" * 5000], ids=len)
def test_stray_nul_bytes_at_the_start_hide_no_call(start):
    assert counts(ingest(start + (gemm() + dot()).encode())) == {"DGEMM": 1, "DDOT": 1}


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig"])
@pytest.mark.parametrize("name", ["profile-1-run.json", "baseline-1-run.json", "calls-1-openblas.log"])
def test_our_own_files_open_as_powershell_saves_them(name, encoding):
    profile = ingest((FORMATS / name).read_text().replace("\n", "\r\n").encode(encoding))
    assert (counts(profile), profile.complete) == ({"DDOT": 3, "DGEMM": 2, "FFT": 4}, True)


def test_plain_text_appended_to_utf_16_is_not_lost_silently():
    profile = ingest(gemm().encode("utf-16") + dot().encode())
    assert (counts(profile), profile.complete) == ({"DGEMM": 1}, False)


def test_utf_16_appended_to_a_plain_log_still_counts():
    assert counts(ingest(gemm().encode() + (dot() * 2).encode("utf-16"))) == {"DGEMM": 1, "DDOT": 2}


def test_tar_and_zip_files_are_named():
    tar, zipped = io.BytesIO(), io.BytesIO()
    with tarfile.open(fileobj=tar, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("app.log"))
    with zipfile.ZipFile(zipped, "w") as archive:
        archive.writestr("app.log", SHORT)
    assert "is a tar archive" in ingest(tar.getvalue()).problems.pop()
    assert "is a zip archive" in ingest(zipped.getvalue()).problems.pop()


@pytest.mark.parametrize("first", ['{"calls": 3}\n', '{"schema": 2, "step": 1}\n', "{ not json\n"])
def test_a_program_s_own_json_does_not_make_its_log_a_profile(first):
    assert counts(ingest(first + dot())) == {"DDOT": 1}


def test_a_line_of_any_length_is_held_in_bounded_memory_and_loses_no_call():
    progress = b"#" * 700_001 + dot().rstrip().encode()
    line = progress * 20 + b"\n"
    blocks = in_blocks(line, 500_000)
    assert max(map(len, whole_lines(blocks, [b"MKL_VERBOSE"]))) <= MAX_LINE + 500_000
    profile = ingest(*blocks, gemm())
    assert (counts(profile), profile.lines, profile.damaged) == ({"DDOT": 20, "DGEMM": 1}, 2, 0)


def test_a_cut_archive_of_json_lines_keeps_its_calls():
    log = '{"schema": 1, "step": 0}\n' + f'{{"log": "{dot().rstrip()}"}}\n' * 300
    profile = ingest(gzip.compress(log.encode())[:-8])
    assert (profile.total.calls, profile.complete) == (300, False)


def test_an_overlong_line_is_not_cut_inside_another_library_s_record():
    record = b"dnnl_verbose,exec,cpu,sum,jit,undef,src_f32::blocked:a:f0,,,16,0.123456\n"
    for cut in 7, len(record) - 3:
        assert ingest(b"." * MAX_LINE + record[:cut], record[cut:]).total.time_ns == 123_456


@pytest.mark.parametrize("form", ["```json\n{}\n```\n", "// from the cluster\n{}"])
def test_json_is_told_inside_a_fence_or_after_a_comment(form):
    notebook = json.dumps({"cells": [{"source": [gemm()], "outputs": [{"text": [dot()]}]}]}, indent=1)
    assert counts(ingest(form.format(notebook))) == counts(ingest(*form.format(notebook))) == {"DDOT": 1}
    assert "the saved profile is damaged or cut short (line 1" in ingest(form.format(saved(ingest(dot())))).problems[0]
    assert counts(ingest(form.format(dot()))) == {"DDOT": 1}
