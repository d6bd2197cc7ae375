"""Parses app elements. Witnesses are assigned to readings later, once the whole file has been parsed."""

import re
from dataclasses import dataclass, field
from functools import lru_cache

from analysis.core.text import normalize_text
from analysis.errors import InputError
from analysis.formats.cells import MAX_READINGS, CellValue
from analysis.formats.markup import (
    Element,
    extract_plain_text,
    format_element_location,
    get_element_id,
    get_local_name,
    iter_descendants,
    parse_number,
)
from analysis.formats.notation import EDITORIAL_TERMS, parse_marker
from analysis.formats.tei.element_text import EXTENT_MARKERS, extract_text
from analysis.formats.tei.extension import MISSING_ATTRIBUTES, decode_list_attribute, get_extension_attribute
from analysis.model.collation import Arc, LocalStemma, MissingReason
from analysis.model.hands import normalize_layer_name

_MISSING_TYPES = {
    **dict.fromkeys(("lac", "lacuna", "lacunose", "deest", "def", "missing", "damage"), MissingReason.LACUNA),
    "overlap": MissingReason.OVERLAP,
    "illegible": MissingReason.ILLEGIBLE,
}
_MISSING_LABELS = {
    "zz": MissingReason.LACUNA,
    "zu": MissingReason.OVERLAP,
    "zv": MissingReason.ILLEGIBLE,
    "zx": MissingReason.UNKNOWN,
    "zy": MissingReason.UNKNOWN,
}
_OMISSION_TYPES = frozenset({"om", "om.", "omission", "omit", "omitted"})
_MAX_MARKER_LENGTH = 12
_MAX_CONNECTIVITY = 2**31 - 1
# The witness list may be in a separate file, as in wit="witnesses.xml#A".
_EXTERNAL_FILE_PATTERN = re.compile(r"(?<![^\s#])[^\s#]+\.(?:xml|tei)(?=#)")
_FIRST_HANDS = frozenset({"", "*", "1", "m1", "h1", "hand1", "manus1", "firsthand", "main", "orig", "scribe"})


@dataclass(slots=True, eq=False)
class Citation:
    """A parsed lem, rdg or witDetail element."""

    element: Element
    wit: str
    label: str = ""
    text: str | None = None
    types: tuple[str, ...] = ()
    missing: MissingReason | None = None
    # Non-empty if the citation refers to a layer other than the main text.
    hand: str = ""
    # Unresolved reading labels or ids from @target.
    targets: tuple[str, ...] = ()
    # For a subreading in a rdgGrp, its main reading. For a witDetail without a target, the preceding reading.
    parent: Citation | None = None
    is_lemma: bool = False
    is_marker_only: bool = False
    # Index into the unit's readings, once they are resolved.
    index: int | None = None


@dataclass(slots=True, eq=False)
class Entry:
    element: Element
    citations: list[Citation] = field(default_factory=list)
    lemma: Citation | None = None
    # witDetail elements that qualify a reading.
    witness_details: list[Citation] = field(default_factory=list)
    # The rdg that the lem duplicates.
    lemma_duplicate: Citation | None = None
    label: str | None = None
    notes: list[str] = field(default_factory=list)
    stemma: LocalStemma | None = None
    # Start and end offsets of the lemma in the base text, if anchors delimit it.
    span: tuple[int, int] | None = None

    @property
    def is_unit(self) -> bool:
        """False for an app that contains only markers, lacunae, notes or a proposed line order."""
        if self.element.get("type") == "lac":
            return False
        return any(
            citation.missing is None and (citation.wit or (citation.text and not citation.is_lemma))
            for citation in self.citations
        ) or bool(self.stemma)


def read_entry(app: Element, is_native: bool) -> Entry:
    """Parse `app`. `is_native` is true if Stemmarium wrote the file."""
    entry = Entry(app)
    _read_children(entry, app, is_native)
    check_entry_size(entry)
    if entry.stemma:
        entry.stemma = entry.stemma._replace(connectivity=_parse_connectivity(app))
    if is_native:
        entry.citations += [
            Citation(app, wit, missing=reason)
            for reason, attribute in MISSING_ATTRIBUTES.items()
            if (wit := get_extension_attribute(app, attribute))
        ]
    return entry


def check_entry_size(entry: Entry) -> None:
    if len(entry.citations) + len(entry.witness_details) > MAX_READINGS:
        cause = f"An app has more than {MAX_READINGS:,} readings, which is the limit."
        raise InputError(cause, place=format_element_location(entry.element))


def get_wit_attribute(element: Element) -> str:
    """Return the @wit attribute as space-separated sigla."""
    wit = element.get("wit", "")
    wit = (
        (_EXTERNAL_FILE_PATTERN.sub("", wit) if "." in wit and "#" in wit else wit).replace("#", " ").strip()
    )
    return wit if wit.isascii() else normalize_text(wit)


def _read_children(entry: Entry, parent: Element, is_native: bool) -> None:
    previous_citation: Citation | None = None
    has_attributes: bool | None = None
    for child in parent:
        name = get_local_name(child)
        if name in ("rdg", "lem", "witDetail"):
            # Stemmarium never writes a witDetail without a target, but an editor may add one for a lacuna.
            is_native_element = is_native and (name != "witDetail" or child.get("target"))
            citation = _parse_native_citation(child) if is_native_element else _parse_citation(child, name)
            is_lemma = name == "lem" or (not (is_native or entry.citations) and _is_implicit_lemma(citation))
            if is_lemma and entry.lemma is None and (parent is entry.element or not entry.citations):
                entry.lemma, citation.is_lemma = citation, True
            is_witness_detail = name == "witDetail" and citation.missing is None and not is_native
            if is_witness_detail and "ambiguous" not in citation.types:
                citation.parent = None if citation.targets else previous_citation
                entry.witness_details.append(citation)
            else:
                entry.citations.append(previous_citation := citation)
        elif name == "rdgGrp":
            start_index = len(entry.citations)
            _read_children(entry, child, is_native)
            _inherit_group_attributes(child, entry.citations[start_index:])
        elif name == "wit" and entry.citations:
            # If the readings have @wit attributes, this element is only for display.
            has_attributes = parent.find("*[@wit]") is not None if has_attributes is None else has_attributes
            if not has_attributes:
                entry.citations[-1].wit = _parse_wit_element(child)
        elif name in ("note", "noteGrp"):
            _read_note(entry, child, is_native)
        elif name == "graph":
            entry.stemma = _parse_local_stemma(child, is_native)


def _is_implicit_lemma(first_citation: Citation) -> bool:
    """Detect a first rdg without witness or source, which some negative apparatuses use instead of lem."""
    if (
        first_citation.wit
        or first_citation.label
        or first_citation.types
        or not first_citation.text
        or get_local_name(first_citation.element) != "rdg"
    ):
        return False
    siblings = list(first_citation.element.itersiblings())
    parent = first_citation.element.getparent()
    is_direct = parent is not None and get_local_name(parent) == "app"
    return is_direct and any(map(get_wit_attribute, siblings)) and "lem" not in map(get_local_name, siblings)


def _parse_native_citation(element: Element) -> Citation:
    return Citation(
        element,
        get_wit_attribute(element),
        "".join(decode_list_attribute(element.get("n"))),
        None if get_extension_attribute(element, "coded") else "".join(element.itertext()),
        decode_list_attribute(
            element.get("type") if (types := get_extension_attribute(element, "types")) is None else types
        ),
        targets=decode_list_attribute(element.get("target")),
    )


def _parse_citation(element: Element, name: str) -> Citation:
    text = extract_text(element)
    citation = Citation(element, get_wit_attribute(element), element.get("n", "").strip(), text)
    if type_attribute := element.get("type"):
        _apply_type(citation, type_attribute)
    if name == "witDetail":
        citation.targets = tuple(element.get("target", "").replace("#", " ").split())
        return citation
    if (hand := element.get("hand")) and hand.lstrip("#").lower() not in _FIRST_HANDS:
        citation.hand = citation.hand or hand.lstrip("#")
    if len(element):
        if not citation.wit and (wit_element := element.find("{*}wit")) is not None:
            citation.wit = _parse_wit_element(wit_element)
        _apply_empty_elements(citation)
    if citation.missing is None:
        citation.missing = _MISSING_LABELS.get(citation.label)
    marker_value = _parse_editorial_marker(element, text, name) if len(text) <= _MAX_MARKER_LENGTH else None
    if marker_value == "":
        citation.text = ""
    elif isinstance(marker_value, MissingReason) and name == "rdg":
        citation.missing = citation.missing or marker_value
    elif not text and element.get("corresp"):
        citation.types += ("transposition",)
    elif not text and element.get("cause") in _MISSING_TYPES:
        citation.missing = _MISSING_TYPES[element.attrib["cause"]]
    if not citation.wit and (element.get("source") or element.get("resp")):
        citation.types = tuple(dict.fromkeys((*citation.types, "conjecture")))
    return citation


def _parse_editorial_marker(element: Element, text: str, name: str) -> CellValue | None:
    """Return the value of an editorial marker, or None. Unless italic, "deest" and "om" are reading text."""
    if not text and len(element) and (note := element.find("{*}note")) is not None:
        return EDITORIAL_TERMS.get(extract_plain_text(note).lower())
    if (word := text.lower()) in EDITORIAL_TERMS:
        is_italic = name == "rdg" and any("italic" in part.get("rend", "") for part in element.iter())
        return EDITORIAL_TERMS[word] if word.endswith(".") or is_italic else None
    # Require brackets, because "?" is a reading in an edition that collates punctuation.
    return parse_marker(text) if text[:1] in ("[", "(", "<") else None


def _apply_type(citation: Citation, type_attribute: str) -> None:
    if hand := normalize_layer_name(type_attribute):
        citation.hand = hand
        return
    for word in type_attribute.split():
        if word.lower() in _MISSING_TYPES:
            citation.missing = _MISSING_TYPES[word.lower()]
        elif word.lower() in _OMISSION_TYPES:
            # If the reading has text, the type classifies the variant instead of marking an omission.
            if (citation.text or "").lower().strip("[]().-– ") in ("", "omisit", *_OMISSION_TYPES):
                citation.text = ""
            else:
                citation.types += (word,)
        elif word != "substantive" and word not in citation.types:
            citation.types += (word,)


def _apply_empty_elements(citation: Citation) -> None:
    if citation.text and not citation.text.replace("[…]", "").strip():
        reasons = [gap.get("reason", "") for gap in iter_descendants(citation.element, "gap")]
        if any(reason in _OMISSION_TYPES for reason in reasons):
            citation.text = ""
        else:
            citation.missing = MissingReason.ILLEGIBLE if "illegible" in reasons else MissingReason.LACUNA
    elif not citation.text and any(get_local_name(child) in EXTENT_MARKERS for child in citation.element):
        citation.missing, citation.is_marker_only = MissingReason.LACUNA, True
    elif not citation.text and any(
        get_local_name(child) in ("unclear", "damage") for child in citation.element
    ):
        citation.missing = MissingReason.ILLEGIBLE


def _parse_wit_element(wit: Element) -> str:
    pointers = [child.get("target", "").replace("#", " ") or extract_plain_text(child) for child in wit]
    return normalize_text(" ".join(pointers) if pointers else extract_plain_text(wit).replace(",", " "))


def _inherit_group_attributes(group: Element, members: list[Citation]) -> None:
    group_lemma = next((member for member in members if get_local_name(member.element) == "lem"), None)
    wit = get_wit_attribute(group)
    for member in members:
        member.wit = member.wit or (wit if group_lemma in (None, member) else "")
        if member is group_lemma:
            continue
        member.parent = member.parent or group_lemma or (members[0] if member is not members[0] else None)
        if not member.element.get("type") and (type_attribute := group.get("type")):
            _apply_type(member, type_attribute)


def _read_note(entry: Entry, note: Element, is_native: bool) -> None:
    fragments = [note.text or ""]
    for child in note:
        name = get_local_name(child)
        if name == "label" and entry.label is None:
            entry.label = (child.text or "") if is_native else extract_text(child)
        elif name == "graph":
            entry.stemma = _parse_local_stemma(child, is_native)
        elif name not in ("fs", "listRelation"):
            fragments.extend(child.itertext())
        fragments.append(child.tail or "")
    if text := "".join(fragments) if is_native and not len(note) else " ".join("".join(fragments).split()):
        entry.notes.append(text)


@lru_cache(maxsize=4096)
def _parse_node_label(attribute: str, is_native: bool) -> str:
    return "".join(decode_list_attribute(attribute)) if is_native else attribute.strip().removeprefix("#")


def _parse_local_stemma(graph: Element, is_native: bool) -> LocalStemma:
    nodes, raw_arcs, label_by_id = [], [], {}
    for child in graph:
        name = get_local_name(child)
        if name == "node" and (node := child.get("n") or get_element_id(child)):
            nodes.append(_parse_node_label(node, is_native))
            if len(child.keys()) > 1:
                label_by_id[get_element_id(child) or nodes[-1]] = nodes[-1]
        elif name == "arc":
            text = child.findtext("{*}label", "").strip() if len(child) else ""
            weight = parse_number(text, child, "The weight of an arc") if text else None
            source, target = child.get("from", ""), child.get("to", "")
            raw_arcs.append(
                (_parse_node_label(source, is_native), _parse_node_label(target, is_native), weight)
            )
    arcs = tuple(
        Arc(label_by_id.get(source_id, source_id), label_by_id.get(target_id, target_id), weight)
        for source_id, target_id, weight in raw_arcs
    )
    # An arc may refer to a reading that has no node element.
    nodes += [node for arc in arcs for node in arc[:2]]
    initial_reading, note = (
        (get_extension_attribute(graph, "initial"), get_extension_attribute(graph, "note") or "")
        if is_native
        else (None, "")
    )
    return LocalStemma(tuple(dict.fromkeys(nodes)), arcs, initial_reading, None, note)


def _parse_connectivity(app: Element) -> int | None:
    connectivity = 0
    for feature in iter_descendants(app, "f"):
        belongs_to_app = next(feature.iterancestors("{*}app")) is app
        if belongs_to_app and feature.get("name") == "connectivity" and len(feature):
            connectivity = int(parse_number(feature[0].get("value"), feature, "Connectivity"))
    return min(connectivity, _MAX_CONNECTIVITY) or None
