"""Writes TEI that open-cbgm and teiphy can read, and that Stemmarium reads back without loss."""

import re
from collections.abc import Iterator
from itertools import groupby

from analysis.core.text import normalize_text
from analysis.formats.tei.extension import MISSING_ATTRIBUTES, NAMESPACE, PREFIX, encode_list_attribute
from analysis.model.collation import Collation, LocalStemma, Reading, Unit, Witness, deduplicate_names

_ENTITIES = {
    "&": "&amp;",
    "<": "&lt;",
    ">": "&gt;",
    '"': "&quot;",
    "\n": "&#10;",
    "\r": "&#13;",
    "\t": "&#9;",
}
# XML cannot represent control characters other than those in `_ENTITIES`.
_SPECIAL_CHARACTER_PATTERN = re.compile(r'[&<>"\x00-\x1f\ud800-\udfff\ufffe\uffff]')


def write_tei(collation: Collation) -> bytes:
    names = _build_witness_ids(collation.sigla)
    lines = [*_render_header(collation, names), "<text>", *_render_weight_categories(collation), "<body>"]
    rows = zip(collation.units, collation.cells, strict=True)
    for section, members in groupby(rows, key=lambda pair: pair[0].section):
        lines.append(f"<div{_format_attributes(n=section or None)}><ab>")
        for unit, row in members:
            sigla_by_value: dict[int, list[str]] = {}
            for name, value in zip(names, row.tolist(), strict=True):
                sigla_by_value.setdefault(value, []).append(name)
            lines.append("\n".join(_render_entry(unit, sigla_by_value)))
        lines.append("</ab></div>")
    lines.append("</body></text></TEI>\n")
    return "\n".join(lines).encode()


def _escape_xml(text: str) -> str:
    return _SPECIAL_CHARACTER_PATTERN.sub(lambda match: _ENTITIES.get(match[0], "\ufffd"), text)


def _format_attributes(
    extension_attributes: dict[str, str | None] | None = None, **tei_attributes: str | None
) -> str:
    formatted_attributes = [
        f' {name}="{_escape_xml(value)}"' for name, value in tei_attributes.items() if value is not None
    ]
    if extension_attributes:
        formatted_attributes += [
            f' {PREFIX}:{name}="{_escape_xml(value)}"'
            for name, value in extension_attributes.items()
            if value is not None
        ]
    return "".join(formatted_attributes)


def _build_witness_ids(sigla: tuple[str, ...]) -> list[str]:
    """Return unique ids that are valid in @wit. The original sigla are written in the witness list."""
    return deduplicate_names(
        [re.sub(r"[^\w*.()'+/-]", "_", normalize_text(siglum)) or "_" for siglum in sigla]
    )


def _render_header(collation: Collation, names: list[str]) -> Iterator[str]:
    root_attributes = _format_attributes(
        {"kind": collation.kind, "simulated": "true" if collation.simulated else None}
    )
    yield '<?xml version="1.0" encoding="UTF-8"?>'
    yield f'<TEI xmlns="http://www.tei-c.org/ns/1.0" xmlns:{PREFIX}="{NAMESPACE}"{root_attributes}>'
    yield f"<teiHeader><fileDesc>\n<titleStmt><title>{_escape_xml(collation.title)}</title></titleStmt>"
    origin = "A simulated tradition: none of its witnesses exists. " if collation.simulated else ""
    yield f"<publicationStmt><p>{origin}Written by Stemmarium.</p></publicationStmt>"
    yield "<sourceDesc><listWit>"
    yield from map(_render_witness, collation.witnesses, names, strict=True)
    yield "</listWit></sourceDesc>\n</fileDesc></teiHeader>"


def _render_witness(witness: Witness, name: str) -> str:
    extension_attributes = {
        "manuscript": witness.manuscript or None,
        "hand": witness.hand or None,
        "layer": "true" if witness.layer else None,
        "declared": None if witness.declared else "false",
    }
    content = f'<abbr type="siglum">{_escape_xml(witness.siglum)}</abbr>' if name != witness.siglum else ""
    if dates := _format_attributes(
        notBefore=_format_year(witness.not_before), notAfter=_format_year(witness.not_after)
    ):
        content += f"<origDate{dates}/>"
    if witness.note:
        content += f"<note>{_escape_xml(witness.note)}</note>"
    return f"  <witness{_format_attributes(extension_attributes, n=name)}>{content}</witness>"


def _format_year(year: int | None) -> str | None:
    return None if year is None else f"{year:0{5 if year < 0 else 4}d}"


def _format_weight_category(weight: float) -> str | None:
    """Return the category id for an integer weight other than 1. teiphy reads weights from categories."""
    return f"weight-{weight:.0f}" if weight != 1 and float(weight).is_integer() else None


def _render_weight_categories(collation: Collation) -> Iterator[str]:
    if weights := sorted(filter(_format_weight_category, {unit.weight for unit in collation.units})):
        yield '<interpGrp type="weight">'
        for weight in weights:
            degree = f'<certainty locus="value" degree="{weight:.0f}"/>'
            yield f'  <interp xml:id="{_format_weight_category(weight)}">{degree}</interp>'
        yield "</interpGrp>"


def _render_entry(unit: Unit, sigla_by_value: dict[int, list[str]]) -> Iterator[str]:
    extension_attributes = {
        "weight": None if unit.weight == 1 else repr(float(unit.weight)),
        "cited": encode_list_attribute(name for pair in unit.cited_as for name in pair) or None,
        **{
            name: " ".join(sigla_by_value[reason])
            for reason, name in MISSING_ATTRIBUTES.items()
            if reason in sigla_by_value
        },
    }
    category = _format_weight_category(unit.weight)
    attributes = _format_attributes(
        extension_attributes,
        n=unit.key,
        type=encode_list_attribute(unit.types) or None,
        ana=category and f"#{category}",
    )
    yield f"<app{attributes}>"
    if unit.lemma is not None:
        yield f"  <lem>{_escape_xml(unit.lemma)}</lem>"
    _expand_repeated_citations(unit.readings, sigla_by_value)
    for index, reading in enumerate(unit.readings):
        yield _render_reading(reading, " ".join(sigla_by_value.get(index, ())))
    if unit.name != unit.key or unit.stemma:
        stemma = "".join(_render_stemma(unit.stemma)) if unit.stemma else ""
        yield f"  <note><label>{_escape_xml(unit.name)}</label>{stemma}</note>"
    if unit.note:
        yield f"  <note>{_escape_xml(unit.note)}</note>"
    yield "</app>"


def _expand_repeated_citations(readings: tuple[Reading, ...], sigla_by_value: dict[int, list[str]]) -> None:
    """Cite a repeated witness under each reading, since open-cbgm's local stemma has no node for the pair."""
    index_by_label = {
        reading.label: index for index, reading in enumerate(readings) if not reading.candidates
    }
    for index, reading in enumerate(readings):
        if reading.types == ("repeated",) and index_by_label.keys() >= set(reading.candidates):
            indices = [index_by_label[label] for label in reading.candidates]
            if len(indices) > 1 and indices == sorted(set(indices)):
                names = sigla_by_value.pop(index, [])
                for candidate in indices:
                    sigla_by_value.setdefault(candidate, []).extend(names)


def _render_reading(reading: Reading, wit: str) -> str:
    extension_attributes = {"parent": reading.parent, "coded": "true" if reading.text is None else None}
    tag, type_attribute = "rdg", encode_list_attribute(reading.types) or None
    if reading.candidates:
        extension_attributes["types"] = None if type_attribute == "ambiguous" else type_attribute or ""
        tag, type_attribute = "witDetail", "ambiguous"
    target = encode_list_attribute(reading.candidates) or None
    attributes = _format_attributes(
        extension_attributes,
        n=encode_list_attribute([reading.label]),
        type=type_attribute,
        target=target,
        wit=wit or None,
    )
    return f"  <{tag}{attributes}>{_escape_xml(reading.text or '')}</{tag}>"


def _render_stemma(stemma: LocalStemma) -> Iterator[str]:
    if stemma.connectivity is not None:
        yield f'<fs><f name="connectivity"><numeric value="{stemma.connectivity}"/></f></fs>'
    attributes = _format_attributes({"initial": stemma.initial, "note": stemma.note or None})
    yield f'<graph type="directed"{attributes}>'
    for node in stemma.nodes:
        yield f'<node n="{_escape_xml(encode_list_attribute([node]))}"/>'
    for source, target, weight in stemma.arcs:
        endpoint_attributes = (
            f'from="{_escape_xml(encode_list_attribute([source]))}" '
            f'to="{_escape_xml(encode_list_attribute([target]))}"'
        )
        yield (
            f"<arc {endpoint_attributes}/>"
            if weight is None
            else f"<arc {endpoint_attributes}><label>{weight}</label></arc>"
        )
    yield "</graph>"
