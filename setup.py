"""Build the C code. All else is in pyproject.toml.

    by default           each binary is optional, so that an install never fails for want of one
    MKLTRACE_RELEASE=1   each is required, and the wheel serves every Python from 3.10 and every glibc from 2.17
    MKLTRACE_PURE=1      none is built

On Linux, the C compiler in Zig's package builds releases, as it can link to an older glibc than the machine has.
It also stands in where no other compiler works.
"""

import os
import platform
import sys
import sysconfig
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from setuptools import Distribution, Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import BaseError, CCompilerError

ZIG = "ziglang==0.17.1"  # exactly, as each release changes the linker's options and the tracer's unwinder
OLDEST_GLIBC = "2.17"

IS_RELEASE = os.environ.get("MKLTRACE_RELEASE", "0") not in ("", "0")
IS_PURE = os.environ.get("MKLTRACE_PURE", "0") not in ("", "0") and not IS_RELEASE
HAS_STABLE_ABI = not sysconfig.get_config_var("Py_GIL_DISABLED")
IS_ABI3 = IS_RELEASE and HAS_STABLE_ABI
MACHINE = sysconfig.get_platform().rpartition("-")[2]  # _PYTHON_HOST_PLATFORM=linux-aarch64 chooses another
HAS_TRACER = platform.libc_ver()[0] == "glibc" and MACHINE in ("x86_64", "aarch64") and sys.maxsize > 2**32


def binary(name, flags, **settings):
    """Return the binary that is made of all the C in its package's folder `c`."""
    folder = Path(*name.split(".")[:-1], "c")
    # Any name that it exported without need could clash with a library of the user's.
    flags = [*flags, "-fvisibility=hidden", "-Werror=implicit-function-declaration"]
    return Extension(
        name,
        sources=sorted(path.as_posix() for path in folder.rglob("*.c")),
        depends=sorted(path.as_posix() for kind in ("*.h", "*.inc") for path in Path("mkltrace").rglob(kind)),
        extra_compile_args=flags,
        py_limited_api=IS_ABI3,
        optional=not IS_RELEASE,
        **settings,
    )


def binaries(uses_zig):
    limited_api = [("Py_LIMITED_API", "0x030A0000")] if HAS_STABLE_ABI else []
    yield binary("mkltrace.arrays._native", ["-O3"], define_macros=limited_api)
    yield binary("mkltrace.logs.scanner._native", ["-O3"], define_macros=limited_api)

    # These two are no Python modules. Replay's timing loop is for ctypes, and the tracer is preloaded.
    if sys.platform != "win32":
        yield binary("mkltrace.measure._loop", ["-O2"])
    if HAS_TRACER:
        # It must also load into a child that uses musl, so it needs no name that only glibc has.
        flags = ["-std=gnu11", "-O2", "-fasynchronous-unwind-tables", "-Wp,-U_FORTIFY_SOURCE"]
        # It has its own copy of the unwinder, as the program may need a newer libgcc_s than ours.
        unwinder = ["-lunwind"] if uses_zig else ["-static-libgcc", "-Wl,--wrap=_dl_find_object"]
        linking = [*unwinder, "-Wl,-z,now,-z,nodelete", "-pthread", "-ldl"]  # stubs must never be unloaded
        yield binary("mkltrace.tracer._mkltrace_tracer", flags, extra_link_args=linking)


def has_compiler():
    """Return whether the usual compiler can make a library of C11."""
    with TemporaryDirectory() as folder:
        source = Path(folder, "probe.c")
        header = "stdatomic.h" if HAS_TRACER else "stdint.h"
        source.write_text(f"#include <{header}>\n#include <stdio.h>\nvoid PyInit_probe(void) {{}}\n")
        command = build_ext(Distribution({"ext_modules": [Extension("probe", [str(source)])]}))
        command.build_lib = command.build_temp = folder
        try:
            command.ensure_finalized()
            command.run()
        except (BaseError, CCompilerError, OSError):
            return False
    return True


class BuildWithZig(build_ext):
    def build_extensions(self):
        scratch = Path(self.build_temp).resolve()
        for cache in "ZIG_GLOBAL_CACHE_DIR", "ZIG_LOCAL_CACHE_DIR":
            os.environ.setdefault(cache, str(scratch / "zig"))

        # Debian's pyconfig.h includes one from the machine's folder. The stable ABI is alike on both machines.
        machines_headers = scratch / "include" / f"{MACHINE}-linux-gnu"
        machines_headers.parent.mkdir(parents=True, exist_ok=True)
        machines_headers.unlink(missing_ok=True)
        machines_headers.symlink_to(f"/usr/include/{sysconfig.get_config_var('MULTIARCH')}")

        zig = Path(find_spec("ziglang").origin).with_name("zig")
        cc = [str(zig), "cc", "-target", f"{MACHINE}-linux-gnu.{OLDEST_GLIBC}"]
        self.compiler.set_executables(
            compiler_so=[*cc, "-fPIC", "-fwrapv", "-g0", "-idirafter", os.path.relpath(machines_headers.parent)],
            linker_so=[*cc, "-shared", "-s"],
        )
        self.compiler.set_library_dirs([])
        super().build_extensions()


wants_compiler = not IS_PURE and (IS_RELEASE or not has_compiler())
wants_zig = wants_compiler and HAS_TRACER
uses_zig = wants_zig and find_spec("ziglang") is not None  # pip has fetched it, unless builds are not isolated
if IS_RELEASE and wants_zig and not uses_zig and "egg_info" not in sys.argv:
    raise SystemExit(f"a release needs {ZIG}")
can_build = IS_RELEASE or uses_zig or not (IS_PURE or wants_compiler)

setup(
    setup_requires=[ZIG] if wants_zig else [],
    ext_modules=list(binaries(uses_zig)) if can_build else [],  # with none, the wheel's tag says so: py3-none-any
    cmdclass={"build_ext": BuildWithZig} if uses_zig else {},
    options={"build_ext": {"parallel": 4}, "bdist_wheel": {"py_limited_api": "cp310" if IS_ABI3 else False}},
)
