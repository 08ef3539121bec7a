"""The flame graph. The script builds it from the table with most detail, and from what that table leaves out."""

from mkltrace.analysis.sites import source_text_at
from mkltrace.analysis.stats import Stats
from mkltrace.model.outside import Spot
from mkltrace.model.sections import BLAS_LAPACK
from mkltrace.render.html.charts.chart import FAMILY_COLOURS, OTHER_FAMILIES, Chart
from mkltrace.reports.columns import name_of_base
from mkltrace.reports.listings.calls import CallListings, CallPath

_CAPTION = "Callers are above what they call. A box zooms in. A shape leads to its rows, and so does a box of others."
_WITHOUT_SITES = " These calls have no sites: mkltrace run records them."


def flame_graph(stats: Stats, listings: CallListings) -> Chart | None:
    spots = [spot for line in stats.outside_lines for spot in line.spots] if stats.is_sampled else []
    if not (stats.total.calls or spots):
        return None
    places: list[CallPath | Spot] = [*listings.paths, *spots]
    frames = sorted({frame for place in places for frame in place.frames})
    numbers = {frame: number for number, frame in enumerate(frames)}
    sites = {place.site for place in places}
    groupings = {"routine": "Routine"}
    if stats.has_sites or spots:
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
        "outside": [_spot_data(spot, numbers, stats) for spot in spots],
        "isTimed": bool(stats.total.time_ns or spots),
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


def _spot_data(spot: Spot, frame_numbers: dict[str, int], stats: Stats) -> dict[str, object]:
    return {
        "frames": [frame_numbers[frame] for frame in spot.frames],
        "site": spot.site,
        "source": source_text_at(spot.site, stats.profile),
        "isWaiting": spot.is_waiting,
        "timeNs": stats.profile.outside[spot],
    }


def _frame_data(frame: str, sites: set[str], stats: Stats) -> dict[str, object]:
    _, _, place = frame.removesuffix(")").rpartition(" (")
    return {
        "label": frame,
        "kind": "site" if place in sites else "frame",
        "site": place or frame,
        "source": source_text_at(place, stats.profile),
    }
