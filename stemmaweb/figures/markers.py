"""The colour and symbol of each group of witnesses. Symbols alone distinguish the first ten groups."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from stemmaweb.figures.style import FOREGROUND_COLOUR

# From Okabe and Ito's and Tol's palettes for colour-blind readers: those dark enough for text.
COLOURS = ("#0072b2", "#d55e00", "#008462", "#aa4499", "#997700", "#332288", "#882255")
# Plotly's name -> an SVG path around the origin, about ten units across.
SYMBOL_PATHS = {
    "square": "M-4-4h8v8h-8z",
    "triangle-up": "M0-5l5 9h-10z",
    "diamond": "M0-5l5 5-5 5-5-5z",
    "cross": "M-1.6-5h3.2v3.4h3.4v3.2h-3.4v3.4h-3.2v-3.4h-3.4v-3.2h3.4z",
    "triangle-down": "M0 5l5-9h-10z",
    "star": "M0-5.5l1.4 3.7h4l-3.2 2.5 1.2 4-3.4-2.4-3.4 2.4 1.2-4-3.2-2.5h4z",
    "hourglass": "M-4-4h8l-8 8h8z",
    "triangle-left": "M-5 0l9-5v10z",
    "bowtie": "M-4-4v8l8-8v8z",
    "triangle-right": "M5 0l-9-5v10z",
}


class Marker(NamedTuple):
    group: str
    colour: str
    symbol: str
    path: str


class MarkerMap(NamedTuple):
    legend: Sequence[Marker]
    by_siglum: Mapping[str, Marker]

    def get_colours(self, sigla: Sequence[str]) -> list[str]:
        return [marker.colour if marker else FOREGROUND_COLOUR for marker in map(self.by_siglum.get, sigla)]

    def build_plotly_marker(self, sigla: Sequence[str], size: float = 5) -> dict[str, Any]:
        """Build a plotly marker with one point per siglum. `size` applies to witnesses in no group."""
        markers = [self.by_siglum.get(siglum) for siglum in sigla]
        return {
            "color": self.get_colours(sigla),
            "symbol": [marker.symbol if marker else "circle" for marker in markers],
            "size": [size + 6 if marker else size for marker in markers],
            "opacity": 1,
            "line": {"width": 0},
        }

    def format_label(self, siglum: str) -> str:
        """Return `siglum` with its group's name, unescaped."""
        marker = self.by_siglum.get(siglum)
        return f"{siglum} ({marker.group})" if marker else siglum


NO_MARKERS = MarkerMap((), {})


def assign_markers(groups: Mapping[str, Sequence[str]]) -> MarkerMap:
    """Assign a marker to each of `groups` (name -> sigla). A witness gets that of its smallest group."""
    symbols = list(SYMBOL_PATHS.items())
    legend = [
        Marker(name, COLOURS[index % len(COLOURS)], *symbols[index % len(symbols)])
        for index, name in enumerate(groups)
    ]
    markers_by_size = sorted(legend, key=lambda marker: -len(groups[marker.group]))
    return MarkerMap(
        legend, {siglum: marker for marker in markers_by_size for siglum in groups[marker.group]}
    )
