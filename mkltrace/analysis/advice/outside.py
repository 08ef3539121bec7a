"""The rule about a matrix product that reached no BLAS. Its proof is in the samples: see sampler/numpy_loops.py."""

from collections import Counter
from collections.abc import Iterator

from mkltrace.analysis.advice.finding import Finding
from mkltrace.analysis.sites import Site, source_text_at
from mkltrace.analysis.stats import Stats
from mkltrace.model.outside import FEW_SAMPLES_NS, Line, Loop
from mkltrace.model.stacks import frames_inside, via_of
from mkltrace.model.tally import Group
from mkltrace.patterns import regex

_MIN_SHARE = 0.2
_NEARLY_ALL = 0.9
_ALSO_AROUND_A_BLAS = ("layout", "dot")  # these loops also prepare its calls
_PRODUCT = regex(r"@ | dot | mat | inner")


def outside_blas(stats: Stats) -> Iterator[Finding]:
    profile = stats.profile
    least_ns = max(_MIN_SHARE * (stats.wall_ns or stats.total.time_ns + profile.outside.total()), FEW_SAMPLES_NS)
    sites_with_calls = {context.site for context in stats.contexts}
    for line in stats.outside_lines:
        times_ns: Counter[Loop] = Counter()
        for spot in line.spots:
            if spot.loop and not (spot.loop in _ALSO_AROUND_A_BLAS and line.site in sites_with_calls):
                times_ns[spot.loop] += profile.outside[spot]
        time_ns, text = times_ns.total(), source_text_at(line.site, profile)
        if time_ns < least_ns:
            continue
        [(loop, _)] = times_ns.most_common(1)
        stack = next(spot.stack for spot in line.spots if spot.loop == loop)
        if frames_inside(line.site, stack) or _is_its_own_product(line, time_ns, text):
            site = Site(line.site, line.function, text, 0, time_ns, via_of(line.site, stack))
            yield Finding("einsum" if loop == "einsum" else "matrix product", time_ns, Group([]), (loop,), site=site)


def _is_its_own_product(line: Line, in_loop_ns: int, text: str | None) -> bool:
    """The loop is seen some microseconds after the line. So a short line may get samples of the product after it."""
    return in_loop_ns >= _NEARLY_ALL * line.time_ns or bool(text and _PRODUCT.search(text))
