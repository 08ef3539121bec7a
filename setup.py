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
IS_WINDOWS = sys.platform == "win32"
COMPILER = "mingw32" if IS_WINDOWS else None  # the C has GCC's vectors and 128-bit integers, which MSVC lacks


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
    macros = [("Py_LIMITED_API", "0x030A0000")] if HAS_STABLE_ABI else []
    settings = {"define_macros": macros}
    if IS_WINDOWS:
        macros.append(("MS_WIN64", None))  # before 3.12, Python's headers define it only for MSVC
        settings["libraries"] = ["python3"] if HAS_STABLE_ABI else []  # else setuptools links to one version's DLL
        settings["extra_link_args"] = ["-static", "-lpthread"]  # so that it needs no DLL of MinGW's
    for package in "arrays", "logs.scanner":
        yield binary(f"mkltrace.{package}._native", ["-O3"], **settings)

    # These two are no Python modules. Replay's timing loop is for ctypes, and the tracer is preloaded.
    if sys.platform == "linux":
        yield binary("mkltrace.measure._loop", ["-O2"])
    if HAS_TRACER:
        flags = ["-std=gnu11", "-O2", "-fasynchronous-unwind-tables"]
        flags += ["-fno-lto"]  # conda's Python asks for that, and it would drop what only the stubs' assembly calls
        linking = ["-Wl,-z,now,-z,nodelete", "-pthread", "-ldl"]  # stubs must never be unloaded
        # It has its own copy of an unwinder, as the program may need a newer libgcc_s than ours.
        # It must also load into a child that uses musl, so it needs no name that only glibc has.
        if uses_zig:
            flags += ["-DMKLTRACE_LLVM_UNWINDER"]
            linking += ["-lunwind"]
        else:
            flags += ["-Wp,-U_FORTIFY_SOURCE"]
            linking += ["-static-libgcc", "-Wl,--wrap=_dl_find_object"]
        yield binary("mkltrace.tracer._mkltrace_tracer", flags, extra_link_args=linking)


def has_compiler():
    """Return whether the usual compiler can make a library of C11."""
    with TemporaryDirectory() as folder:
        source = Path(folder, "probe.c")
        header = "stdatomic.h" if HAS_TRACER else "stdint.h"
        source.write_text(f"#include <{header}>\n#include <stdio.h>\nvoid PyInit_probe(void) {{}}\n")
        command = build_ext(Distribution({"ext_modules": [Extension("probe", [str(source)])]}))
        command.build_lib = command.build_temp = folder
        command.compiler = COMPILER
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
        flags = ["-fPIC", "-fwrapv", "-g0", "-idirafter", os.path.relpath(machines_headers.parent)]
        flags += ["-D__builtin_cpu_supports=use_processor_h"]  # Zig's always says no, so a use must not compile
        self.compiler.set_executables(compiler_so=[*cc, *flags], linker_so=[*cc, "-shared", "-s"])
        self.compiler.set_library_dirs([])
        super().build_extensions()


if IS_PURE:
    wants_zig = can_build = False
elif IS_RELEASE:
    wants_zig, can_build = HAS_TRACER, True
elif has_compiler():
    wants_zig, can_build = False, True
else:
    wants_zig = HAS_TRACER
    can_build = wants_zig and find_spec("ziglang") is not None  # pip fetches it, unless builds are not isolated
    print("mkltrace: no C compiler works here" + (f", so {ZIG} is needed" if wants_zig else ""), file=sys.stderr)

setup(
    setup_requires=[ZIG] if wants_zig else [],
    ext_modules=list(binaries(wants_zig)) if can_build else [],  # with none, the wheel's tag says so: py3-none-any
    cmdclass={"build_ext": BuildWithZig} if wants_zig else {},
    options={
        "build_ext": {"compiler": COMPILER, "parallel": 4},
        "bdist_wheel": {"py_limited_api": "cp310" if IS_ABI3 else False},
    },
)
