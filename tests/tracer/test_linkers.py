"""However a caller is linked, its calls count, or the profile says that they are unseen."""

import platform
import re
import shutil
import struct
import subprocess

import pytest

from tests.support import need
from tests.tracer.support import Traced, build, build_library, build_text

on_x86_64 = pytest.mark.skipif(platform.machine() != "x86_64", reason="it is about that architecture")

SOLVER = """
double cblas_ddot(int, void *, int, void *, int), cblas_dnrm2(int, void *, int);
static double x[] = {3, 4};
int solve(void) { return cblas_dnrm2(2, x, 1) + cblas_ddot(2, x, 1, x, 1) + cblas_ddot(1, x, 1, x, 1); }
"""
RESULT = 5 + 25 + 9
CALLS = {"DNRM2": 1, "DDOT": 2}


def traced_with(tmp_path, solver):
    app = build_text(tmp_path, f"int solve(void); int main(void) {{ return solve() != {RESULT}; }}", None, solver)
    traced = Traced(tmp_path, app)
    assert traced.exit_code == 0, traced.stderr
    return traced


def blind_spots(traced):
    return [each["code"] for each in traced.profile.get("diagnostics", []) if each["severity"] == "blind-spot"]


@pytest.mark.parametrize(
    ("linker", "flags"),
    [
        pytest.param("bfd", "-fcf-protection -Wl,-z,ibtplt", marks=on_x86_64),
        ("gold", ""),
        ("lld", "-Wl,-z,rodynamic"),
        pytest.param("lld", "-Wl,-z,retpolineplt", marks=on_x86_64),
        ("mold", ""),  # its lazy binding passes the import's number in a register
        ("mold", "-fno-plt -Wl,-z,now"),
    ],
)
def test_each_linker(tmp_path, linker, flags):
    need(shutil.which(f"ld.{linker}"), linker)
    solver = build_library(tmp_path, "libsolver.so", SOLVER, f"-fuse-ld={linker}", *flags.split(), library="reference")
    traced = traced_with(tmp_path, solver)
    assert (traced.counts("name"), blind_spots(traced)) == (CALLS, [])


@on_x86_64
def test_an_address_that_the_loader_writes_into_the_code_is_a_blind_spot(tmp_path):
    flags = "-fno-pic", "-mcmodel=large", "-Wl,-z,notext"
    traced = traced_with(tmp_path, build_library(tmp_path, "libsolver.so", SOLVER, *flags, library="reference"))
    assert blind_spots(traced) == ["unpatched-library"]


def mark_the_plt(path, bypass):
    """As `ld -z mark-plt` does from binutils 2.42 on: the addend of a slot is the place of the jump through it.

    With `bypass`, that jump is gone, as when glibc has rewritten it. Here a nop comes in its place, and it follows.
    """
    listing = subprocess.check_output(["readelf", "-SW", path], text=True)
    sections = re.findall(r"\] (\S+) +\S+ +(\w{16}) (\w+) (\w+)", listing)
    places = {name: [int(number, 16) for number in numbers] for name, *numbers in sections}
    (plt_address, plt_offset, _), (_, offset, size) = places[".plt"], places[".rela.plt"]
    content = bytearray(path.read_bytes())
    for index, relocation in enumerate(range(offset, offset + size, 24), 1):
        struct.pack_into("<q", content, relocation + 16, plt_address + 16 * index)
        if bypass:
            opcode, distance = struct.unpack_from("<Hi", content, plt_offset + 16 * index)
            struct.pack_into("<BHi", content, plt_offset + 16 * index, 0x90, opcode, distance - 1)
    path.write_bytes(content)


@on_x86_64
@pytest.mark.parametrize(("bypass", "calls", "codes"), [(False, CALLS, []), (True, {}, ["unpatched-library"])])
def test_a_marked_plt(tmp_path, bypass, calls, codes):
    binding = "-Wl,-z,now" if bypass else "-Wl,-z,lazy"
    solver = build_library(tmp_path, "libsolver.so", SOLVER, binding, "-fcf-protection=none", library="reference")
    mark_the_plt(solver, bypass)
    traced = traced_with(tmp_path, solver)
    assert (traced.counts("name"), blind_spots(traced)) == (calls, codes)


@pytest.mark.parametrize("then", ["", "dlclose(plugin);", 'dlopen("libresolv.so.2", RTLD_NOW);'])
def test_the_constructor_of_a_library_without_start_files_is_a_blind_spot(tmp_path, then):
    build(tmp_path, "plugin.c", "reference", "-shared", "-fPIC", "-nostartfiles", output="plugin.so")
    main = f'#include <dlfcn.h>\nint main(void) {{ void *plugin = dlopen("./plugin.so", RTLD_NOW); {then} }}'
    assert blind_spots(Traced(tmp_path, build_text(tmp_path, main, "reference"))) == ["unpatched-library"]
