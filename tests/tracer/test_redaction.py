"""What a profile keeps of source text and of paths."""

import pytest

from mkltrace.tracer.frames import PathNamer
from mkltrace.tracer.redaction import redacted_source


@pytest.mark.parametrize(
    ("file", "line", "stored"),
    [
        ("a.py", 'y = load("s3://ada:Zq7wXv42@bucket") @ x  # was Zq7wXv42', 'y = load("***") @ x'),
        ("a.py", r"y = f(b'Zq7\'wXv42', '#') @ x[n // 2]", "y = f(b'***', '#') @ x[n // 2]"),
        ("a.py", 'solve(a, einsum("ij,jk->ik", b, c), assume_a="pos")', None),
        ("a.py", 'Zq7wXv42""") @ x', ""),
        ("In[3]", "x @ y # Zq7wXv42", "x @ y"),
        ("a.F90", "call dgemm('N', 'Zq7wXv42', n) ! Zq7wXv42", "call dgemm('N', '***', n)"),
        ("a.c", 'if (!x) f("Zq7wXv42", /* Zq7wXv42 */ 1); // Zq7wXv42', 'if (!x) f("***", 1);'),
        ("k.inc", "r += ddot_(n); // Zq7wXv42", "r += ddot_(n);"),
        ("k.h", "call dgemm(n) ! Zq7wXv42", "call dgemm(n)"),
        ("a.cpp", "if (n < 1'000) f(n); // it's Zq7wXv42", "if (n < 1'000) f(n);"),
        ("a.cpp", 'f(n, R"x(a" Zq7wXv42)x");', "f(n, "),
        ("a.py", "f(key=918273645546, pi=3.14159265358979)", "f(key=***, pi=3.14159265358979)"),
        ("a.cpp", "Zq7wXv42 */ dgemm_(n);", "dgemm_(n);"),
    ],
)
def test_source_loses_its_comments_and_strings(file, line, stored):
    expected = line if stored is None else stored
    assert redacted_source(line, file) == expected
    assert redacted_source(expected, file) == expected  # a diff applies it once more


def test_a_file_outside_the_project_keeps_only_its_package(write, tmp_path):
    write("ada/acme/solver/__init__.py", "")
    names = ["work/own.py", "ada/acme/solver/lu.py", "ada/acme/main.py", "ada/globex/main.py", "ada/acme/main.py"]
    paths = PathNamer(tmp_path / "work")
    shown = [paths.name_of(str(tmp_path / name)) for name in names]
    assert shown == ["own.py", ".../solver/lu.py", ".../main.py", ".../2/main.py", ".../main.py"]
