"""With no option, a report has only the rows that tell something."""

import re

from tests.support import dot, gemm, mkltrace

LOG = gemm(500, time="20.00ms") * 12 + "".join(dot(size, "9.00us") for size in range(1000, 1020))


def rows_under(title, *options):
    output = mkltrace(*options, stdin=LOG).stdout
    [table] = [block for block in output.split("\n\n") if block.startswith(title)]
    return re.findall(r"(?m)^(?:DGEMM|DDOT)|[\d,]+ others", table)


def test_the_slowest_calls_are_not_one_shape_over_and_over():
    assert rows_under("Slowest") == rows_under("Slowest", "-n", "5") == ["DGEMM", "31 others"]


def test_past_the_third_row_a_shape_needs_a_hundredth_of_the_time():
    assert rows_under("BLAS / LAPACK by arguments") == ["DGEMM", "DDOT", "DDOT", "18 others"]


def test_whoever_chooses_views_or_rows_gets_every_row():
    assert rows_under("Slowest", "--view", "raw") == ["DGEMM"] * 10 + ["22 others"]
    assert rows_under("BLAS / LAPACK by arguments", "-n", "10") == ["DGEMM", *["DDOT"] * 9, "11 others"]


def test_so_does_a_program_that_reads_csv():
    assert mkltrace("--format", "csv", stdin=LOG).stdout.count("Slowest BLAS / LAPACK calls,") == 10 + 1


def test_a_rate_is_the_best_of_its_kind_only_if_it_has_a_rival():
    assert "That runs at 12.5 GFLOP/s." in " ".join(mkltrace(stdin=LOG).stdout.split())
    with_rival = " ".join(mkltrace(stdin=LOG + gemm(400, time="20.00ms")).stdout.split())
    assert "That runs at 12.5 GFLOP/s, the best of its kind in this run." in with_rival
