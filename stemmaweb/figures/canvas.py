"""A vector drawing of lines, dots and labels, rendered by templates/figures/canvas.svg."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from django.template.loader import render_to_string

from stemmaweb.figures.markers import Marker
from stemmaweb.figures.style import FOREGROUND_COLOUR

CHARACTER_WIDTH_RATIO = 0.52


class SvgPath(NamedTuple):
    path: str
    colour: str
    width: float
    is_dashed: bool
    title: str


class Label(NamedTuple):
    x: str
    y: str
    text: str
    anchor: str
    angle: int
    font_size: int
    colour: str
    is_bold: bool


@dataclass
class Canvas:
    """Points are complex numbers, in pixels from the top left."""

    title: str
    width: int
    height: int
    paths: list[SvgPath] = field(default_factory=list)
    dots: list[tuple[str, str, float, Marker | None]] = field(default_factory=list)
    labels: list[Label] = field(default_factory=list)

    def draw_lines(
        self,
        polylines: Iterable[Iterable[complex]],
        colour: str = FOREGROUND_COLOUR,
        width: float = 1,
        *,
        dashed: bool = False,
        title: str = "",
    ) -> None:
        if path := "".join(
            "M" + " ".join(f"{p.real:.1f} {p.imag:.1f}" for p in polyline) for polyline in polylines
        ):
            self.paths.append(SvgPath(path, colour, width, dashed, title))

    def draw_dot(self, point: complex, radius: float, marker: Marker | None = None) -> None:
        self.dots.append((f"{point.real:.1f}", f"{point.imag:.1f}", radius, marker))

    def draw_text(
        self,
        point: complex,
        text: str,
        anchor: str = "start",
        *,
        angle: int = 0,
        font_size: int = 15,
        colour: str = FOREGROUND_COLOUR,
        bold: bool = False,
    ) -> None:
        self.labels.append(
            Label(f"{point.real:.1f}", f"{point.imag:.1f}", text, anchor, angle, font_size, colour, bold)
        )

    def render_svg(self) -> str:
        return render_to_string("figures/canvas.svg", {"canvas": self})


def estimate_label_width(labels: Iterable[str], font_size: int = 15) -> int:
    return round(max(map(len, labels), default=0) * font_size * CHARACTER_WIDTH_RATIO) + 12
