import sys
from pathlib import Path

import pytest

from mkltrace.tracer.preload import why_unavailable
from tests.support import need
from tests.tracer.support import PROGRAMS, build


@pytest.fixture(autouse=True)
def _has_tracer():
    need(not why_unavailable(), "the tracer")


@pytest.fixture(scope="session")
def hazards(tmp_path_factory):
    return build(tmp_path_factory.mktemp("hazards"), "hazards.cpp", "reference")


@pytest.fixture(scope="session")
def products(tmp_path_factory):
    return build(tmp_path_factory.mktemp("products"), "products.c", "openblas")


@pytest.fixture
def mkl_include():
    include = Path(sys.prefix, "include")
    need((include / "mkl.h").exists(), "mkl-include (make real-mkl)")
    return include


@pytest.fixture(scope="session")
def with_static_mkl(tmp_path_factory):
    return build(tmp_path_factory.mktemp("linked"), "dots.c", None, PROGRAMS / "static_mkl.c", "-O0", "-g0")


@pytest.fixture(scope="session")
def wholly_static(tmp_path_factory):
    return build(tmp_path_factory.mktemp("static"), "dots.c", None, PROGRAMS / "static_mkl.c", "-static")
