"""Read a stored stack: the outermost frame first, each as "function (site)", or as its site alone."""

from functools import lru_cache

GENERATED_CODE = "(generated code)"  # the site of native code that is in no file

# How the sites begin that only give a routine a friendlier face, and do not decide what is computed.
_WRAPPERS = (
    "numpy/linalg/", "numpy/core/", "numpy/_core/", "numpy/fft/", "mkl_fft/", "array_api_compat/",
    "scipy/linalg/", "scipy/_lib/", "scipy/_external/", "scipy/fft/", "scipy/fftpack/",
    "sklearn/utils/extmath.py", "sklearn/utils/_param_validation.py", "sklearn/utils/_array_api.py",
    "sklearn/externals/", "liblapacke", "libcblas", "libflexiblas", "libblastrampoline",
)  # fmt: skip
# These only run what they are given.
_RUNNERS = (
    "functools.py", "contextlib.py", "threading.py", "timeit.py", "concurrent/", "multiprocessing/", "joblib/",
    "_pytest/", "pytest/", "pluggy/", "unittest/",
)  # fmt: skip


def function_and_site(frame: str) -> tuple[str | None, str]:
    function, _, site = frame.rpartition(" (")
    return (function, site.removesuffix(")")) if function else (None, frame)


def has_a_file(site: str) -> bool:
    """Tell whether a reader could open it, as one cannot `<string>:1`. A notebook's cell counts as a file."""
    return not site.startswith(("<", GENERATED_CODE))


def frames_inside(site: str, stack: tuple[str, ...]) -> list[str]:
    """Return the frames that the site has called, the innermost first."""
    inside: list[str] = []
    for frame in reversed(stack):
        if frame == site or frame.endswith(f" ({site})"):
            return inside
        inside.append(frame)
    return []


@lru_cache(maxsize=1 << 14)
def via_of(site: str, stack: tuple[str, ...]) -> str | None:
    """Return the innermost line outside the user's code, and beyond thin wrappers if there is one."""
    has_no_own_frame = _is_a_wrapper(site)  # as in a worker that runs only a package's code
    frames = reversed(stack) if has_no_own_frame else frames_inside(site, stack)
    sites = [each for _, each in map(function_and_site, frames) if has_a_file(each) and not each.startswith(_RUNNERS)]
    return next((each for each in sites if not _is_a_wrapper(each)), sites[0] if sites else None)


def _is_a_wrapper(site: str) -> bool:
    return site.startswith(_WRAPPERS) and "/tests/" not in site
