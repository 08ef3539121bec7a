import gc
import random
import string
import sys
from threading import Event

import pytest

from mkltrace.errors import InputError
from mkltrace.files.blocks import read_in_spans
from mkltrace.logs.other_lines import KEYWORDS
from mkltrace.logs.scanner import ALL_RECORDS, Scanners, twin
from tests import fuzz
from tests.samples import CUBLAS_RECORD, GPU_CALL, SPARSE_BEGIN, mutated_log
from tests.support import BANNER, STATE, begin, dot, end, gemm, ingest, line

pytestmark = pytest.mark.usefixtures("loops")

SPARSE_CALL = f"MKL_VERBOSE {SPARSE_BEGIN}\n" + line("END mkl_sparse_d_mv()")


def scanned(text, every_line=False, no_records_from=ALL_RECORDS):
    return Scanners(KEYWORDS, every_line, max_texts=100).scan((text.encode(),), no_records_from)


def texts_of(scan, rows=None):
    return [scan.texts[number].decode() for number in (rows or scan.calls).text_numbers]


def handed_over(scan):
    return [offset for offset, _ in scan.other_lines]


def test_nothing_gives_nothing():
    result = scanned("")
    assert (texts_of(result), result.other_lines, result.newlines) == ([], [], 0)


def test_calls_that_differ_in_pointers_and_time_share_a_text():
    result = scanned(dot(4, "37ns") + dot(5) + dot(4, "1.50ms").replace("7ffd12ab34c0", "55d0") + dot(4, "2.34s"))
    assert texts_of(result) == [f"MKL_VERBOSE DDOT({n},0x,1,0x,1) {STATE}" for n in (4, 5, 4, 4)]
    assert len(result.texts) == 2
    assert list(result.calls.times_ns) == [37, 5_000, 1_500_000, 2_340_000_000]
    assert list(result.calls.line_offsets) == [0, 1, 2, 3]


def test_no_byte_of_a_predicted_line_can_change_unnoticed(native):
    expected = b"12:00:01.5 [3] " + gemm(8).encode()
    learned = fuzz.Spelling(native.scanner)
    for position in range(len(expected)):
        for byte in b"7aF\0\x80\n":
            changed = expected[:position] + bytes([byte]) + expected[position + 1 :]
            log = (expected * 3 + changed,)
            assert learned.scan(log) == fuzz.Spelling(twin).scan(log)


def test_windows_pointers_and_fft_junk_are_dropped():
    log = line("DDOT(4,000001D2A3B4C5D6,1,00007FF6A1B2C3D4,1)") + line("FFT(dcfi30:-7:0x30*2:9:9,x:{1,2},desc:@)")
    assert [text.split()[1] for text in texts_of(scanned(log))] == ["DDOT(4,0x,1,0x,1)", "FFT(dcfi30x30*2)"]


@pytest.mark.parametrize(
    ("prefix", "tag"),
    [
        ("[3] ", "[3] "),
        ("[1,5][node7:4242]<stdout>: ", "[0,5][node0:0000]<stdout>: "),
        ('<stdout rank="7">', '<stdout rank="7">'),
        ("2026-12-25T01:56:43.12Z 17: ", "0000-00-00T00:00:00.00Z 17: "),
        ("2026-12-25T01:56:43.12Z ", ""),
        ("[1766627803] ", ""),
        ("[   12.3456] ", ""),
        ("\x1b[32m", ""),
    ],
)
def test_a_prefixed_call_stays_on_the_fast_path_and_keeps_the_digits_that_may_be_a_rank(prefix, tag):
    result = scanned((prefix + dot()) * 5)
    assert (result.tags, result.other_lines, len(texts_of(result))) == ([tag.encode()], [], 5)


def test_ranks_that_take_turns_keep_their_tags_in_every_chunk():
    scanners = Scanners(KEYWORDS, every_line=False, max_texts=100)
    for ranks in [1, 2, 1, 2, 3, 1, 2] * 3, [3, 2, 1] * 9:
        result = scanners.scan(("".join(f"[{rank}] {dot()}" for rank in ranks).encode(),))
        assert [result.tags[tag_id] for tag_id in result.calls.tag_ids] == [b"[%d] " % rank for rank in ranks]


def test_a_container_s_json_log_has_one_text_in_spite_of_its_stamps():
    log = "".join(f'{{"log":"{dot().rstrip()}\\n","time":"{second}"}}\n' for second in range(3))
    assert list(scanned(log).calls.text_numbers) == [0, 0, 0]


def test_only_lines_that_may_matter_are_handed_over():
    log = dot() + "quiet\n" + BANNER + "may continue it\n" * 12 + "too far\n" + dot() + "quiet\n"
    assert handed_over(scanned(log)) == [*range(2, 15)]
    assert handed_over(scanned(log, every_line=True)) == [*range(1, 16), 17]


def test_onednn_lines_give_their_time_and_stamp():
    result = scanned("onednn_verbose,v1,1700000000123.456789,primitive,exec,cpu,sum,2x2,0.0090336\r\n" + "." * 50)
    assert texts_of(result) == ["_verbose,v1,primitive,exec,cpu,sum,2x2"]
    assert (list(result.calls.times_ns), list(result.calls.stamps_ns)) == ([9034], [1700000000123456789])


def test_gpu_calls_share_a_text_whatever_their_scalars_and_take_the_device_s_time():
    times = "mode:standard host:9.00ms device:2.00us", "host:9.00ms device:N/A", "0.00s"
    log = "".join(line(GPU_CALL.replace("-1.25", f"{index}.5"), each, "GPU0") for index, each in enumerate(times))
    result = scanned(log)
    assert (list(result.calls.times_ns), len(result.texts), result.other_lines) == ([2000, 9_000_000, -1], 1, [])


def test_a_sparse_call_is_one_row_at_its_second_line():
    result = scanned(SPARSE_CALL + SPARSE_CALL.replace("mat_id:12", "mat_id:13").replace("-1.5", "2") + dot())
    assert (list(result.calls.line_offsets), list(result.calls.text_numbers)) == ([1, 3, 4], [0, 0, 1])
    assert (list(result.record_offsets), result.other_lines) == ([0, 2], [])
    assert handed_over(scanned(SPARSE_CALL * 2, no_records_from=2)) == [2, 3]


def test_only_the_first_cublas_record_of_a_kind_is_handed_over():
    result = scanned(CUBLAS_RECORD * 3)
    assert (handed_over(result), list(result.calls.line_offsets)) == ([0, 1, 2], [3, 6])


def test_markers_have_rows_of_their_own_unless_they_are_only_spoken_of():
    result = scanned(begin("a") + dot() + end("a monotonic_ns=77") + "echo " + begin("b"))
    assert texts_of(result, result.markers) == ["MKLTRACE_BEGIN a", "MKLTRACE_END a monotonic_ns=0"]
    assert (list(result.markers.stamps_ns), handed_over(result)) == ([-1, 77], [3])


def test_an_error_or_a_marker_that_follows_a_call_without_a_newline_is_read():
    error = "Intel MKL ERROR: Parameter 4 was incorrect on entry to DGEMM .\n"
    profile = ingest(*[dot().rstrip() + error] * 3, dot().rstrip() + begin("solve"), dot(), end("solve"))
    assert sum(profile.failures.values()) == 3
    assert {tally.context.region: tally.calls for tally in profile.tallies} == {None: 4, "solve": 1}


def test_two_calls_on_one_line_are_read_as_the_dialect_reads_them_wherever_the_first_is_cut():
    taken_count = 0
    for tag, second_tag in ("", ""), ("[1,0]<stdout>: ", ""), ("[0] ", "[1] "), (" 0: ", " 1: "):
        for cut in range(1, len(dot())):
            glued = tag + dot(4, "1.00us")[:cut] + second_tag + dot(5, "2.00us")
            for_the_dialect = glued.rstrip() + "\x1b[0m\n"
            assert ingest(glued).tallies == ingest(for_the_dialect).tallies
            assert ingest(glued).damaged == ingest(for_the_dialect).damaged
            taken_count += len(scanned(glued).calls.times_ns) == 2
    assert taken_count > len(STATE)


def test_a_state_may_name_the_blas_domain():
    assert handed_over(scanned(dot().rstrip() + ",BLAS:2\n")) == []


@pytest.mark.parametrize(("start_ns", "ending"), [(10**18, ""), (5, " "), (5, "\r"), (5, "")])
def test_every_spelling_of_a_marker_s_stamp_counts(start_ns, ending):
    stamps = [f"a monotonic_ns={stamp_ns}{ending}" for stamp_ns in (start_ns, start_ns + 2000)]
    assert ingest(begin(stamps[0]), dot(), end(stamps[1])).region_wall_ns == {"a": 2000}


def test_long_junk_in_few_texts_does_not_pile_up():
    scanners = Scanners(KEYWORDS, every_line=False, max_texts=100)
    chunks = [line(f"DDOT({letter * 3000})").encode() for letter in string.ascii_uppercase]
    assert max(len(scanners.scan((chunk,)).texts) for chunk in chunks) < 10


def test_a_keyword_may_not_run_from_a_prefix_into_a_call(native):
    with pytest.raises(ValueError, match="keywords"):
        native.scanner.Scanner(native.scanner.Texts(), (b"] MKL",), False)


def test_a_span_gives_what_its_bytes_give_and_fails_if_they_are_gone(write):
    log = (gemm() + SPARSE_CALL + "[1] " + dot() + "x" * 700 + "\n") * 300 + "y" * 300_000 + "\n" + dot()
    path = write("app.log", log)
    (span,) = read_in_spans(str(path), Event())
    scanners = Scanners(KEYWORDS, every_line=True, max_texts=100)
    assert scanners.scan(span) == scanners.scan((log.encode(),))
    path.write_text(log[:-1])
    with pytest.raises(InputError, match="truncated"):
        scanners.scan(span)


def test_too_many_texts_make_way_for_new_ones():
    scanners = Scanners(KEYWORDS, every_line=False, max_texts=3)
    first = scanners.scan(("".join(map(dot, range(5))).encode() * 3,))
    second = scanners.scan((dot(4).encode(),))
    assert (len(first.texts), len(second.texts), texts_of(second)) == (5, 1, texts_of(first)[-1:])


def test_integers_are_split_from_a_text(loops):
    assert loops.scanner.split_integers(b"F(N,12,-1,0x,007,70000) TID:3") == (
        b"F(N,0,0,0x,007,0) TID:3",
        (12, -1, 70000),
    )


def test_the_twins_agree_on_mutated_logs(native):
    chance = random.Random(1)
    comparer = fuzz.ScanComparer([native.scanner])
    for _ in range(400):
        comparer.compare(mutated_log(chance), chance)


def test_the_extension_leaks_no_objects(native):
    log = mutated_log(random.Random(2))

    def exercise():
        for _ in range(300):
            fuzz.Spelling(native.scanner, every_line=True).scan((log,))
            native.scanner.split_integers(b"F(-5,70000)")
        gc.collect()  # which also empties Python's lists of free tuples
        return sys.getallocatedblocks()

    settled = exercise()
    assert exercise() - settled < 100
