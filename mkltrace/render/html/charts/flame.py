"""The flame graph. The script builds it from the table with most detail, and from what that table leaves out."""

from mkltrace.analysis.sites import source_text_at
from mkltrace.analysis.stats import Stats
from mkltrace.model.sections import BLAS_LAPACK
from mkltrace.render.html.charts.chart import FAMILY_COLOURS, OTHER_FAMILIES, Chart
from mkltrace.reports.columns import name_of_base
from mkltrace.reports.listings.calls import CallListings, CallPath

_CAPTION = "Callers are above what they call. A box zooms in. A shape leads to its rows, and so does a box of others."
_WITHOUT_SITES = " These calls have no sites: mkltrace run records them."


def flame_graph(stats: Stats, listings: CallListings) -> Chart | None:
    if not stats.total.calls:
        return None
    frames = sorted({frame for path in listings.paths for frame in path.frames})
    numbers = {frame: number for number, frame in enumerate(frames)}
    sites = {path.site for path in listings.paths}
    groupings = {"routine": "Routine"}
    if stats.has_sites:
        groupings = {"path": "Call stack", "site": "Site", **groupings}
    elif stats.has_regions:
        groupings = {"path": "Region", **groupings}

    data = {
        "table": "paths" if listings.has_paths else "args",
        "groupings": list(groupings.items()),
        "frames": [_frame_data(frame, sites, stats) for frame in frames],
        "paths": [_path_data(path, numbers, stats) for path in listings.paths],
        "unlisted": [
            {
                "path": path,
                "name": name,
                "family": group.tallies[0].shape.routine.family,
                "calls": group.calls,
                "time_ns": group.time_ns,
            }
            for (path, name), group in sorted(listings.unlisted().items())
        ],
        "isTimed": stats.total.time_ns > 0,
        "whole": {"timeNs": stats.whole_ns, "name": name_of_base(stats)},
        "familyColours": list(FAMILY_COLOURS.items()),
        "otherColour": OTHER_FAMILIES,
    }
    could_have_sites = not stats.has_sites and BLAS_LAPACK in stats.sections
    caption = _CAPTION + _WITHOUT_SITES if could_have_sites else _CAPTION
    return Chart("flame", "flame", "Flame graph", caption, data, is_wide=True)


def _path_data(path: CallPath, frame_numbers: dict[str, int], stats: Stats) -> dict[str, object]:
    frames = [frame_numbers[frame] for frame in path.frames]
    source = source_text_at(path.site, stats.profile)
    return {"regions": path.regions, "frames": frames, "site": path.site, "source": source}


def _frame_data(frame: str, sites: set[str], stats: Stats) -> dict[str, object]:
    _, _, place = frame.removesuffix(")").rpartition(" (")
    return {
        "label": frame,
        "kind": "site" if place in sites else "frame",
        "site": place or frame,
        "source": source_text_at(place, stats.profile),
    }
