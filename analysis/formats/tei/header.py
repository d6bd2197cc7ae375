"""Parses the declarations before the apparatus: witnesses, witness groups and weights."""

import re
from dataclasses import dataclass, field

from analysis.core.limits import check_dimensions
from analysis.core.text import normalize_text
from analysis.formats.markup import (
    Element,
    extract_plain_text,
    get_element_id,
    get_local_name,
    iter_descendants,
    parse_number,
)
from analysis.formats.tei.element_text import extract_text
from analysis.formats.tei.extension import get_extension_attribute
from analysis.model.collation import Witness, deduplicate_names

_MAX_SIGLUM_LENGTH = 24


@dataclass
class WitnessList:
    witnesses: list[Witness] = field(default_factory=list)
    # Name usable in @wit -> siglum.
    sigla: dict[str, str] = field(default_factory=dict)
    # Group name -> member sigla.
    groups: dict[str, list[str]] = field(default_factory=dict)


def parse_witness_list(root: Element, cited_sigla: set[str], is_native: bool) -> WitnessList:
    elements: dict[str, Element] = {}
    families = list(iter_descendants(root, "listWit", "witList"))
    for element in iter_descendants(root, "witness", "msDesc", "bibl"):
        if get_local_name(element) != "witness":
            if get_element_id(element) in cited_sigla and _list_names(element):
                elements.setdefault(get_element_id(element), element)
        elif _is_family(element):
            families.append(element)
        elif names := _list_names(element):
            # Merged files repeat their witness lists.
            elements.setdefault(names[0], element)
    check_dimensions(len(elements), 0)

    witness_by_element: dict[Element | None, Witness] = {}
    for element in elements.values():
        parent_witness = witness_by_element.get(next(element.iterancestors("{*}witness"), None))
        witness_by_element[element] = (
            _parse_native_witness(element) if is_native else _parse_witness(element, parent_witness)
        )
    witnesses = list(witness_by_element.values())
    sigla = dict(zip(elements, deduplicate_names([witness.siglum for witness in witnesses]), strict=True))
    declarations = WitnessList()
    for witness, (name, element) in zip(witnesses, elements.items(), strict=True):
        declarations.witnesses.append(witness._replace(siglum=sigla[name]))
        declarations.sigla.update(dict.fromkeys((sigla[name], *_list_names(element)), sigla[name]))
    declarations.sigla.update(sigla)
    for family in families:
        members = [
            names[0] for member in iter_descendants(family, "witness") if (names := _list_names(member))
        ]
        for name in _list_names(family):
            if name not in declarations.sigla:
                declarations.groups[name] = [sigla[member] for member in members if member in sigla]
    return declarations


def parse_category_weights(root: Element) -> dict[str, float]:
    """Return teiphy's weights by category id. An app's @ana refers to categories, each with a degree."""
    return {
        get_element_id(category): parse_number(certainty.get("degree", "1"), certainty, "A weight")
        for group in iter_descendants(root, "interpGrp")
        if group.get("type") == "weight"
        for category in iter_descendants(group, "interp")
        for certainty in iter_descendants(category, "certainty")
    }


def parse_title(root: Element, is_native: bool) -> str:
    title = root.find(".//{*}titleStmt/{*}title")
    return "" if title is None else (title.text or "") if is_native else extract_text(title)


def _list_names(element: Element) -> list[str]:
    names = [get_element_id(element), element.get("n"), element.get("sigil")]
    normalized_names = [normalized_name for name in names if (normalized_name := normalize_text(name or ""))]
    if (
        not normalized_names
        and get_local_name(element) == "witness"
        and (siglum := _find_display_siglum(element) or extract_plain_text(element))
    ):
        return [siglum]
    return normalized_names


def _is_family(witness: Element) -> bool:
    """Return whether `witness` contains other manuscripts, not just its hands ("M" with "Mac" and "Mc")."""
    members = [member for member in iter_descendants(witness, "witness") if member is not witness]
    names = tuple(_list_names(witness))
    return any(not get_element_id(member).startswith(names) for member in members)


def _find_display_siglum(witness: Element) -> str:
    for child in witness:
        name = get_local_name(child)
        is_leading = name in ("abbr", "label") and child is witness[0] and not (witness.text or "").strip()
        if is_leading or child.get("type") in ("siglum", "sigil", "sigla"):
            siglum = extract_text(child)
            return siglum if len(siglum) <= _MAX_SIGLUM_LENGTH else ""
    return ""


def _parse_witness(element: Element, parent_witness: Witness | None) -> Witness:
    """Parse a witness element. `parent_witness` is the enclosing manuscript, if any."""
    names = _list_names(element)
    # A numeric @n that is not part of the id is only a sequence number.
    is_ordinal = names[-1].isdigit() and names[-1] not in names[0]
    siglum = _find_display_siglum(element) or names[0 if is_ordinal else -1]
    manuscript = hand = ""
    if parent_witness:
        manuscript = parent_witness.siglum
        hand = siglum.removeprefix(manuscript).strip() or siglum
    note = extract_plain_text(element).removeprefix(_find_display_siglum(element)).strip(" :,=")
    return Witness(
        siglum, manuscript, hand, False, True, *_parse_date_range(element), "" if note in names else note
    )


def _parse_native_witness(element: Element) -> Witness:
    return Witness(
        element.findtext("{*}abbr") or _list_names(element)[0],
        get_extension_attribute(element, "manuscript") or "",
        get_extension_attribute(element, "hand") or "",
        get_extension_attribute(element, "layer") == "true",
        get_extension_attribute(element, "declared") != "false",
        *_parse_date_range(element),
        element.findtext("{*}note") or "",
    )


def _parse_date_range(witness: Element) -> tuple[int | None, int | None]:
    date = next(iter_descendants(witness, "origDate"), None)
    date = next(iter_descendants(witness, "date"), None) if date is None else date
    if date is None:
        return None, None

    def parse_year(*attributes: str) -> int | None:
        matches = (re.match(r"\s*(-?\d{1,4})(?!\d)", date.get(attribute, "")) for attribute in attributes)
        return next((int(match[1]) for match in matches if match), None)

    return parse_year("when", "notBefore", "from"), parse_year("when", "notAfter", "to")
