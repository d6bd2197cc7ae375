"""Shared by the genealogical method's presenters: witness selection, passage lists and diagrams."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any, NamedTuple

from django.core.paginator import Paginator
from django.utils.safestring import SafeString

from analysis.coherence.comparison import ALL_COUNT_NAMES, Relative, UnitRelations, compute_unit_relations
from analysis.coherence.diagram import Diagram, is_weak_direction
from analysis.errors import InputError
from analysis.model.collation import MissingReason, Reading, Unit
from analysis.model.sigla import get_siglum_sort_key
from stemmaweb.core.cache import memoize
from stemmaweb.core.html import format_decimal, format_html_fast, join_html
from stemmaweb.core.urls import build_query_string
from stemmaweb.figures.diagram_dot import render_diagram_dot
from stemmaweb.figures.diagram_figure import build_diagram_figure
from stemmaweb.figures.diagram_geometry import DiagramGeometry, build_ancestry_geometry, build_full_geometry
from stemmaweb.figures.graphviz import render_dot
from stemmaweb.runs.models import Run
from stemmaweb.runs.presenters import DownloadRenderers, ResultView
from stemmaweb.traditions.group_markers import build_group_markers
from stemmaweb.traditions.loader import estimate_collation_bytes, load_matrix

_PASSAGES_PER_PAGE = 100
_COUNT_TITLES = {
    "shared": "{0} and {1} are both extant",
    "agree": "{0} and {1} agree",
    "prior": "{0} has a reading prior to that of {1}",
    "posterior": "{1} has a reading prior to that of {0}",
    "unclear": "the direction between {0} and {1} is unclear",
    "norel": "the readings of {0} and {1} are not directly related",
}
_PAIR_COUNT_FIELDS = ("agree", "shared", "posterior", "prior", "unclear", "norel")
_PAIR_ROW_TEMPLATE = (
    '<tr{1}><th scope="row">{2}</th><td>{3}{4}</td><td>{5}</td><td class="n">{6}</td><td class="n">{7}%</td>'
    + "".join(
        f'<td class="n"><a href="{{0}}&amp;count={count_name}#passages">{{{index}}}</a></td>'
        for index, count_name in enumerate(_PAIR_COUNT_FIELDS, start=8)
    )
    + "</tr>"
)


class WitnessPair(NamedTuple):
    """A row of a table of relatives."""

    siglum: str
    other_siglum: str
    counts: Relative

    @property
    def has_weak_direction(self) -> bool:
        min_count, max_count = sorted((self.counts.prior, self.counts.posterior))
        return is_weak_direction(max_count, min_count)


def build_pairs(view: ResultView, siglum: str, relatives: Iterable[Relative]) -> list[WitnessPair]:
    return [WitnessPair(siglum, view.result.sigla[relative.witness], relative) for relative in relatives]


def build_pairs_context(view: ResultView, pairs: Sequence[WitnessPair]) -> dict[str, Any]:
    """Build the context of templates/runs/genealogy/pairs.html."""

    @cache
    def render_link(siglum: str) -> SafeString:
        url = build_query_string(view.query, witness=siglum, other=None, count=None)
        return format_html_fast('<a href="{}#view"><bdi>{}</bdi></a>', url, siglum)

    rows, previous_siglum = [], None
    for pair in pairs:
        siglum, other_siglum, counts = pair
        direction = counts.direction + ' <span class="tag">weak</span>' * pair.has_weak_direction
        rows.append(
            format_html_fast(
                _PAIR_ROW_TEMPLATE,
                build_query_string(view.query, witness=siglum, other=other_siglum, count=None, page=None),
                SafeString(' class="first"' * (siglum != previous_siglum)),
                *(
                    render_link(siglum),
                    render_link(other_siglum),
                    SafeString(' <span class="tag">fragment</span>' * counts.fragment),
                ),
                SafeString(
                    '<span class="muted">tied</span>' if counts.direction == "undirected" else direction
                ),
                *(
                    counts.rank or "–",
                    format_decimal(counts.percentage, 1),
                    *(getattr(counts, count_name) for count_name in _PAIR_COUNT_FIELDS),
                ),
            )
        )
        previous_siglum = siglum
    return {"pairs": pairs, "pair_rows": join_html(rows)}


@memoize(200, lambda relations: estimate_collation_bytes(relations.collation), lambda run: run.key)
def load_unit_relations(run: Run) -> UnitRelations:
    return compute_unit_relations(load_matrix(run.revision, run.selection), run.parameters.rule_set)


def get_witness_column(view: ResultView, siglum: str) -> int:
    if siglum not in view.result.sigla:
        raise InputError(f"This result has no witness “{siglum}”.")
    return view.result.sigla.index(siglum)


def parse_selected_witness(view: ResultView) -> str:
    """Return the validated `witness` query parameter, or "" if it is absent."""
    if siglum := view.query.get("witness", ""):
        get_witness_column(view, siglum)
    return siglum


def build_passages_context(
    view: ResultView, title: str, rows: Sequence[int], sigla: Sequence[str]
) -> dict[str, Any]:
    """Build one page of the units at `rows`, with the readings of the witnesses `sigla`."""
    collation = load_unit_relations(view.run).collation
    page = Paginator(rows, _PASSAGES_PER_PAGE).get_page(view.query.get("page"))

    def build_row(row: int) -> tuple[Unit, list[Reading | MissingReason]]:
        unit, cells = (
            collation.units[row],
            [collation.cells[row, collation.column_by_siglum[siglum]] for siglum in sigla],
        )
        return unit, [unit.readings[cell] if cell >= 0 else MissingReason(cell) for cell in cells]

    return {"title": title, "page": page, "sigla": sigla, "rows": [build_row(row) for row in page]}


def build_common_context(view: ResultView) -> dict[str, Any]:
    siglum, other_siglum = parse_selected_witness(view), view.query.get("other", "")
    context: dict[str, Any] = {"witness": siglum, "sigla": sorted(view.result.sigla, key=get_siglum_sort_key)}
    count_name = next((name for name in ALL_COUNT_NAMES if name == view.query.get("count")), None)
    if siglum and other_siglum and count_name:
        rows = load_unit_relations(view.run).units_of(
            get_witness_column(view, siglum), get_witness_column(view, other_siglum), count_name
        )
        title = f"Where {_COUNT_TITLES[count_name].format(siglum, other_siglum)}"
        context["passages"] = build_passages_context(view, title, rows.tolist(), (siglum, other_siglum))
    return context


def _is_main_edges_only(view: ResultView) -> bool:
    return view.query.get("lines") == "main" and not parse_selected_witness(view)


def _build_geometry(view: ResultView, diagram: Diagram) -> DiagramGeometry:
    if not (siglum := parse_selected_witness(view)):
        return build_full_geometry(diagram, main_only=_is_main_edges_only(view))
    if siglum not in diagram.places:
        raise InputError(f"“{siglum}” is not in this diagram.")
    return build_ancestry_geometry(diagram, siglum)


def build_diagram_context(
    view: ResultView, diagram: Diagram, highlighted_sigla: Sequence[str] = ()
) -> dict[str, Any]:
    markers, siglum = (
        build_group_markers(view.run.revision.tradition, view.query),
        parse_selected_witness(view),
    )
    return {
        "figure": build_diagram_figure(
            _build_geometry(view, diagram), markers, [siglum] if siglum else highlighted_sigla
        ),
        "markers": markers,
        "diagram": diagram,
        "sigla": sorted(diagram.places, key=get_siglum_sort_key),
    }


def build_diagram_downloads(
    get_diagram: Callable[[ResultView], Diagram], format_legend: Callable[[ResultView], str]
) -> DownloadRenderers:
    """Return DOT, SVG and PDF renderers. `format_legend` returns the caption's key to the edge styles."""

    def build_dot_source(view: ResultView) -> str:
        revision, siglum = view.run.revision, parse_selected_witness(view)
        title = f"{view.run}: the ancestry of {siglum}" if siglum else view.run
        selection_text = f", selection “{view.run.selection_name}”" if view.run.selection_name else ""
        caption = (
            f"{view.run.data_name}. {title}, {view.result.rules} rules{selection_text}. "
            f"{format_legend(view)} A hollow head marks a weak direction, and a thick line a cycle."
            f"{' Further ancestors are left out.' if _is_main_edges_only(view) else ''}"
            f"{' Simulated data.' if revision.simulated else ''}"
        )
        return render_diagram_dot(
            _build_geometry(view, get_diagram(view)),
            caption,
            build_group_markers(revision.tradition, view.query),
        )

    return {
        "diagram.dot": build_dot_source,
        "diagram.svg": lambda view: render_dot(build_dot_source(view), "svg"),
        "diagram.pdf": lambda view: render_dot(build_dot_source(view), "pdf"),
    }
