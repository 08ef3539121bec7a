import pytest

from mkltrace.analysis.stats import Stats
from tests.support import BANNER, LOGS, dot, gemm, ingest, line, report_of

LOG = BANNER + gemm(100, time="3.00ms") + gemm(100, time="1.00ms") + gemm(200, time="8.00ms") + dot(10**6, "2.00ms")
LOG += line("FFT(dcfi1024,desc:@)", "6.00ms")


def rows(profile, view, **options):
    table = report_of(profile, [view], **options).tables[0]
    keys = [column.key for column in table.columns]
    return [dict(zip(keys, row)) for row in table.all_rows]


def picked(profile, view, *keys, **options):
    return [tuple(row[key] for key in keys) for row in rows(profile, view, **options)]


def test_the_headline_tells_the_environment():
    assert (
        report_of(ingest(LOG)).headline[0]
        == "app.log: oneMKL 2025.3, AVX2, intel_thread, lp64, up to 2 threads, CNR off"
    )


def test_the_summary_has_a_row_per_section():
    assert picked(ingest(LOG), "summary", "section", "calls", "time_ns", "share_percent") == [
        ("BLAS / LAPACK", 4, 14_000_000, 70),
        ("FFT", 1, 6_000_000, 30),
    ]


def test_no_rate_rests_on_less_than_half_of_the_time():
    profile = ingest(gemm(100, time="1.00ms"), line("DGEBAL(B,900,@,900,1,900,@,0)", "3.00ms"))
    assert picked(profile, "summary", "covered_percent") == [(25,)]
    assert "gflops" not in [column.key for column in report_of(profile).tables[0].columns]
    assert picked(profile, "name", "name", "gflops") == [("DGEBAL", None), ("DGEMM", 2.0)]


def test_memory_bound_calls_show_gigabytes_a_second():
    assert picked(ingest(LOG), "args", "name", "gbs") == [("DGEMM", None), ("DGEMM", None), ("DDOT", 8.0)]


@pytest.mark.parametrize("view", ["name", "args", "raw"])
@pytest.mark.parametrize("limit", [1, 3, 0])
def test_a_table_adds_up_however_it_is_cut(view, limit):
    profile = ingest((LOGS / "mkl2026-blas.log").read_bytes(), slowest=limit or 1000)
    table = rows(profile, view, limit=limit)
    assert sum(row["time_ns"] for row in table) == profile.total.time_ns
    assert table[-1]["name"].endswith("others") == bool(limit)


def test_columns_and_order_can_be_chosen():
    assert rows(ingest(LOG), "name", columns=("min", "stddev", "cumulative", "flops"), sort="min") == [
        {"name": "DDOT", "min_ns": 2_000_000, "stddev_percent": None, "cumulative_percent": 10, "flops": 2 * 10**6},
        {
            "name": "DGEMM",
            "min_ns": 1_000_000,
            "stddev_percent": pytest.approx(100 * 13**0.5 / 4),
            "cumulative_percent": 70,
            "flops": 20 * 10**6,
        },
    ]


def test_a_total_time_adds_what_is_outside_mkl():
    assert picked(ingest(LOG), "summary", "section", "share_percent", wall_ns=100_000_000) == [
        ("BLAS / LAPACK", 14),
        ("FFT", 6),
        ("outside MKL", 80),
    ]


def test_calls_that_outlast_the_run_give_no_negative_row():
    document = report_of(ingest(LOG), wall_ns=1_000_000)
    assert not document.tables[0].footer
    assert any("overlap" in note for note in document.notes)


def test_breakdown_by_fields_and_arguments():
    assert picked(ingest(LOG), "by", "family", "precision", "m", "calls", by=("family", "precision", "m")) == [
        ("BLAS 3", "double", 200, 1),
        ("FFT", "double complex", "-", 1),
        ("BLAS 3", "double", 100, 2),
        ("BLAS 1", "double", "-", 1),
    ]


def test_breakdown_by_rank_shows_the_imbalance():
    profile = ingest("[0] " + dot(time="1.00s") + "[1] " + dot(time="3.00s"))
    (table,) = report_of(profile, ["by"], by=("rank",)).tables
    assert table.notes[0].startswith("Imbalance (max over mean) 1.50")


def test_the_tree_goes_from_region_to_shape():
    profile = ingest("MKLTRACE_BEGIN solve\n" + dot(7, "9.00us") + "MKLTRACE_END solve\n" + line("DLAMCH(E)"))
    assert [row["node"] for row in rows(profile, "tree")] == [
        "[solve]",
        "  BLAS 1",
        "    DDOT",
        "      n=7 incx=1 incy=1",
        "LAPACK",
        "  DLAMCH",
        "    cmach=E",
    ]


def test_the_histogram_counts_by_powers_of_two():
    profile = ingest(*(dot(time=f"{ns}ns") for ns in (64, 127, 256)))
    assert picked(profile, "hist", "from_ns", "below_ns", "calls") == [(64, 128, 2), (128, 256, 0), (256, 512, 1)]


def test_shapes_near_the_timer_floor_get_no_rate():
    calls = gemm(16, time="9.00us") + gemm(100, time="50.00us")
    assert picked(ingest(calls), "args", "gflops") == [(40,), (8192 / 9000,)]
    with_floor = ingest(calls, dot(4, "5.00us") * 30)
    assert Stats(with_floor).rates.floor_ns == 5000
    assert picked(with_floor, "args", "gflops") == [(None,), (40,), (None,)]


def test_a_call_that_failed_gets_no_rate():
    rejected = "Intel MKL ERROR: Parameter 13 was incorrect on entry to DGEMM .\n" + gemm(4000)
    assert "gflops" not in rows(ingest(rejected, line("DPOTRF(U,4000,@,4000,2)")), "name")[0]


def test_untimed_gpu_calls_are_explained():
    notes = report_of(ingest(line("oneapi::mkl::blas::ddot(@)", "0.00s", "GPU0"))).notes
    assert notes == ["No time was logged for 1 GPU call: MKL_VERBOSE=2 would time them."]
