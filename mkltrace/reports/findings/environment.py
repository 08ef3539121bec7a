"""The words of the rules about the library that a program was given."""

from collections.abc import Callable

from mkltrace.analysis.advice.environment import OLD_KERNELS, core_types_for
from mkltrace.analysis.advice.finding import Finding
from mkltrace.analysis.stats import Stats
from mkltrace.model.events import Banner
from mkltrace.reports.findings.words import Words, describe_work, short_path

_WAYS_FROM_THE_REFERENCE = {
    "LD_PRELOAD": "Take it out of LD_PRELOAD, or put an optimized BLAS such as OpenBLAS in its place.",
    "LD_LIBRARY_PATH": "LD_LIBRARY_PATH leads to it. Take its folder out, or put that of an optimized BLAS first.",
    "update-alternatives": "Install an optimized BLAS (`apt install libopenblas0`), and choose it for libblas.so.3 and "
    "liblapack.so.3 with `update-alternatives`.",
    "conda": 'Switch the environment to an optimized BLAS: `conda install "libblas=*=*openblas"`.',
    "R": "Replace that file by a link to an optimized BLAS such as libopenblas.so, or build R `--with-blas`.",
    "FlexiBLAS": "Choose an optimized backend from `flexiblas list`, with the variable FLEXIBLAS.",
}
_LINK_ANOTHER = "Link an optimized BLAS, as with -lopenblas, or start the program with LD_PRELOAD=libopenblas.so.0."


def _old_kernels(finding: Finding, stats: Stats) -> Words:
    [banner] = finding.evidence
    assert isinstance(banner, Banner)
    copy = short_path(banner.file) if banner.file else "It"
    processor = f"on a processor with {banner.processor}" if banner.processor else "whatever the processor has"
    return (
        f"{copy} ran its {banner.isa} kernels {processor}. "
        f"Newer ones would speed up {describe_work(finding.calls, stats)}.",
        _way_to_newer_kernels(banner),
    )


def _way_to_newer_kernels(banner: Banner) -> str:
    variable, _, value = (banner.chosen_by or "").partition("=")
    if variable == "MKL_CBWR":
        return (
            f"{banner.chosen_by} chose them. Unless results must be the same on every processor, "
            "unset it, or set it to AUTO, which keeps them the same from run to run."
        )
    # OpenBLAS is deaf to its variable once it is loaded, so a value that names newer kernels came too late.
    if variable and (variable != "OPENBLAS_CORETYPE" or value.lower() in OLD_KERNELS):
        return f"{banner.chosen_by} chose them: unset it."
    if banner.has_other_kernels:
        return f"Start the program with OPENBLAS_CORETYPE={core_types_for(banner)[0]}, or use a newer build."
    return "Use a build of the library that has kernels for this processor."


def _reference_blas(finding: Finding, stats: Stats) -> Words:
    [banner] = finding.evidence
    assert isinstance(banner, Banner)
    return (
        f"{banner.file} is the unoptimized reference, and did the work of {describe_work(finding.calls, stats)}.",
        _WAYS_FROM_THE_REFERENCE.get(banner.chosen_by or "", _LINK_ANOTHER),
    )


WORDS: dict[str, Callable[[Finding, Stats], Words]] = {"old-kernels": _old_kernels, "reference-blas": _reference_blas}
