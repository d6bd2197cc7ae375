"""Resolves the readings of one entry: labels, duplicates and parent readings."""

import re
from bisect import bisect
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import count

from analysis.core.formatting import format_letter_label
from analysis.errors import InputError
from analysis.formats.markup import format_element_location, get_element_id
from analysis.formats.tei.entries import Citation, Entry, check_entry_size
from analysis.formats.tei.extension import get_extension_attribute
from analysis.model.collation import MissingReason, Reading, deduplicate_names
from analysis.model.hands import normalize_layer_name

_SUBREADING_TYPES = frozenset(
    {"subreading", "orthographic", "defective", "reconstructed", "regularised", "regularized", "spelling"}
    | {"apparent", "nonsense", "orthographical", "graphic", "subvariant", "subvariants"}
)
_SUFFIX_TYPES = {"f": "defective", "o": "orthographic", "r": "subreading"}
_SUFFIXED_LABEL_PATTERN = re.compile(r"([a-z]{1,2}?\d?)_?([for])[a-z]?\d*")
_ALTERNATIVES_PATTERN = re.compile(r"(?:zw[-_ ]?)?(\w+(?:/\w+)+)(?:-\d+)?")
# Only a prefix of long readings is compared, because the cost is quadratic in the length.
_MAX_COMPARED_LENGTH = 200
_MIN_SIMILARITY = 0.5
# In an entry with hundreds of readings, a subreading is compared only with nearby readings.
_MAX_COMPARISONS = 10_000


def build_native_readings(entry: Entry) -> list[Reading]:
    citations = [
        citation
        for citation in entry.citations
        if citation.missing is None and (citation.wit or not citation.is_lemma)
    ]
    unused_labels = _iter_unused_labels({citation.label for citation in citations})
    labels = deduplicate_names([citation.label or next(unused_labels) for citation in citations])
    known_labels = set(labels)
    for index, citation in enumerate(citations):
        citation.index = index
        if unknown_targets := [target for target in citation.targets if target not in known_labels]:
            cause = f"The target “{unknown_targets[0]}” is not a reading of this app."
            raise InputError(cause, place=format_element_location(citation.element))
    return [
        Reading(
            label,
            citation.text,
            citation.types,
            get_extension_attribute(citation.element, "parent"),
            citation.targets,
        )
        for label, citation in zip(labels, citations, strict=True)
    ]


def _iter_unused_labels(used_labels: set[str]) -> Iterator[str]:
    return (label for label in map(format_letter_label, count()) if label not in used_labels)


def find_lemma_duplicate(entry: Entry) -> Citation | None:
    """Return the rdg that the lem duplicates for display, or None."""
    lemma = entry.lemma
    if lemma is None or entry.span:
        return None
    sigla = set(lemma.wit.split())
    for citation in entry.citations:
        if citation is not lemma and citation.missing is None and not citation.hand:
            if sigla and sigla.issubset(citation.wit.split()):
                if citation.text == lemma.text or citation.label:
                    return citation
            elif not sigla and citation.text == lemma.text and not citation.targets:
                return citation
    return None


def resolve_readings(entry: Entry) -> list[Reading]:
    """Return the entry's readings, and set `index` on every citation that attests one."""
    _apply_witness_details(entry)
    distinct_citations = _deduplicate_citations(entry.citations)
    used_labels = {citation.label for citation in distinct_citations}
    unused_labels = _iter_unused_labels(used_labels)
    labels = deduplicate_names(
        [
            citation.label or (entry.stemma and get_element_id(citation.element)) or next(unused_labels)
            for citation in distinct_citations
        ]
    )
    label_by_name = {
        get_element_id(citation.element): labels[citation.index]
        for citation in entry.citations
        if citation.index is not None
    }
    label_by_name |= {label: label for label in labels}

    readings = []
    for label, citation in zip(labels, distinct_citations, strict=True):
        if candidates := _resolve_candidates(citation, label_by_name):
            types = citation.types or ("ambiguous",)
            text = None if _ALTERNATIVES_PATTERN.fullmatch(citation.text or "a/b") else citation.text
            readings.append(Reading(label, text, types, candidates=candidates))
        else:
            types = citation.types or (
                () if entry.stemma or not citation.label else _infer_types_from_label(label, used_labels)
            )
            readings.append(Reading(label, citation.text, types))
    parent_resolver = None
    for index, reading in enumerate(readings):
        if reading.types and not reading.candidates:
            parent_resolver = parent_resolver or _ParentResolver(readings, distinct_citations)
            if cause := distinct_citations[index].element.get("cause"):
                entry.notes.append(f"{reading.label}: {cause}")
            readings[index] = reading._replace(parent=parent_resolver.find_parent(index))
    return readings


def _apply_witness_details(entry: Entry) -> None:
    """Apply each witDetail, which moves witnesses to a layer, adds them to readings, or is a comment."""
    if not entry.witness_details:
        return
    citations_by_name: dict[str, list[Citation]] = {}
    for citation in entry.citations:
        for name in {citation.label, get_element_id(citation.element)}:
            citations_by_name.setdefault(name, []).append(citation)
    index_by_citation = {citation: index for index, citation in enumerate(entry.citations)}
    cited_sigla = {siglum for citation in entry.citations for siglum in citation.wit.split()}
    for witness_detail in entry.witness_details:
        referenced_citations = {
            citation for name in set(witness_detail.targets) for citation in citations_by_name.get(name, ())
        }
        targets = (
            [witness_detail.parent]
            if witness_detail.parent
            else sorted(referenced_citations, key=index_by_citation.__getitem__)
        )
        sigla = dict.fromkeys(witness_detail.wit.split())
        uncited_sigla = [siglum for siglum in sigla if siglum not in cited_sigla]
        if hand := witness_detail.hand or normalize_layer_name(witness_detail.text or ""):
            for target in targets:
                target.wit = " ".join(siglum for siglum in target.wit.split() if siglum not in sigla)
                layer = Citation(target.element, witness_detail.wit, target.label, target.text, target.types)
                layer.missing, layer.hand = target.missing, hand
                entry.citations.append(layer)
                cited_sigla.update(uncited_sigla)
            check_entry_size(entry)
            continue
        if len(targets) > 1 and len(uncited_sigla) == len(sigla):
            cited_sigla.update(uncited_sigla)
            witness_detail.types = ("ambiguous",)
            entry.citations.append(witness_detail)
            continue
        if witness_detail.targets and targets and not targets[0].is_lemma:
            targets[0].wit = " ".join([targets[0].wit, *uncited_sigla])
            cited_sigla.update(uncited_sigla)
        if comment := witness_detail.text or " ".join(witness_detail.types):
            entry.notes.append(f"{witness_detail.wit}: {comment}")


def _deduplicate_citations(citations: list[Citation]) -> list[Citation]:
    """Merge unlabelled readings with equal text and types, such as those of two different hands."""
    known_labels = {
        name: name for citation in citations for name in (citation.label, get_element_id(citation.element))
    }
    distinct_citations: list[Citation] = []
    index_by_key: dict[object, int] = {}
    for citation in citations:
        is_ambiguous = citation.label.startswith("zw") or "ambiguous" in citation.types
        if is_ambiguous and not _resolve_candidates(citation, known_labels):
            citation.missing = MissingReason.UNKNOWN
        if citation.missing is not None:
            continue
        element = citation.element
        is_distinct = (
            citation.label or citation.targets or (len(element) and element.find(".//{*}app") is not None)
        )
        key = element if is_distinct else (citation.text, citation.types)
        citation.index = index_by_key.setdefault(key, len(distinct_citations))
        if citation.index == len(distinct_citations):
            distinct_citations.append(citation)
    return distinct_citations


def _resolve_candidates(citation: Citation, label_by_name: dict[str, str]) -> tuple[str, ...]:
    names = citation.targets
    if not names and ("/" in citation.label or citation.label.startswith("zw")):
        match = _ALTERNATIVES_PATTERN.fullmatch(citation.label) or _ALTERNATIVES_PATTERN.fullmatch(
            citation.text or ""
        )
        # "b_o" refers to reading "bo" if that exists, and otherwise to a spelling of "b".
        names = tuple(
            name.replace("_", "") if name.replace("_", "") in label_by_name else name.partition("_")[0]
            for name in (match[1].split("/") if match else ())
        )
    return (
        tuple(dict.fromkeys(label_by_name[name] for name in names if name in label_by_name)) if names else ()
    )


def _infer_types_from_label(label: str, labels: set[str]) -> tuple[str, ...]:
    """Infer the type from a suffix ("af" is a defective "a"), unless labels continue "aa", "ab" and so on."""
    match = _SUFFIXED_LABEL_PATTERN.fullmatch(label)
    return (_SUFFIX_TYPES[match[2]],) if match and match[1] in labels and match[1] + "a" not in labels else ()


class _ParentResolver:
    """Finds the parent of a split (the reading with the same text) or of a subreading (its main reading)."""

    def __init__(self, readings: list[Reading], citations: list[Citation]) -> None:
        self._readings, self._citations = readings, citations
        self._label_by_text = {
            reading.text: reading.label for reading in readings if "split" not in reading.types
        }
        self._main_indices = [
            position
            for position, reading in enumerate(readings)
            if _SUBREADING_TYPES.isdisjoint(reading.types) and not reading.candidates
        ]
        self._main_labels = {readings[main_index].label for main_index in self._main_indices}
        self._label_by_sequence = {
            citations[reading_index].element.get("varSeq"): readings[reading_index].label
            for reading_index in self._main_indices
        }

    def find_parent(self, index: int) -> str | None:
        reading, citation = self._readings[index], self._citations[index]
        if "split" in reading.types and reading.text in self._label_by_text:
            return self._label_by_text[reading.text]
        if _SUBREADING_TYPES.isdisjoint(reading.types):
            return None
        if citation.parent is not None and citation.parent.index not in (None, index):
            return self._readings[citation.parent.index or 0].label
        preceding_count = bisect(self._main_indices, index)
        if not citation.label:
            window_size = max(_MAX_COMPARISONS // len(self._readings), 3)
            return self._find_most_similar(
                index,
                self._main_indices[max(preceding_count - window_size, 0) : preceding_count + window_size],
            )
        if (match := _SUFFIXED_LABEL_PATTERN.fullmatch(reading.label)) and match[1] in self._main_labels:
            return match[1]
        if (sequence := citation.element.get("varSeq")) and sequence in self._label_by_sequence:
            return self._label_by_sequence[sequence]
        return self._readings[self._main_indices[preceding_count - 1]].label if preceding_count else None

    def _find_most_similar(self, index: int, main_indices: list[int]) -> str | None:
        prefix, *other_prefixes = (
            (self._readings[reading_index].text or "")[:_MAX_COMPARED_LENGTH]
            for reading_index in (index, *main_indices)
        )
        similarities = [
            SequenceMatcher(None, prefix, other_prefix).ratio() for other_prefix in other_prefixes
        ]
        # A type inherited from a rdgGrp relates the members to each other, not to readings outside it.
        has_inherited_type = not self._citations[index].element.get("type")
        if not main_indices or (has_inherited_type and max(similarities) < _MIN_SIMILARITY):
            return None
        return self._readings[main_indices[similarities.index(max(similarities))]].label
