"""Processes entries in text order and assigns a reading to each witness."""

import struct
from collections.abc import Iterable

import numpy as np

from analysis.core.limits import check_dimensions
from analysis.formats.import_types import FileBoundaries
from analysis.formats.markup import Element, format_element_location, get_local_name, iter_descendants
from analysis.formats.report import Report
from analysis.formats.tei.columns import WitnessColumns
from analysis.formats.tei.element_text import EXTENT_MARKERS
from analysis.formats.tei.entries import Entry, get_wit_attribute
from analysis.model.collation import Cells, LocalStemma, MissingReason, Reading, deduplicate_names
from analysis.model.hands import AFTER_CORRECTION, BEFORE_CORRECTION

_NOT_CITED = int(MissingReason.NOT_CITED)
_RESUME_MARKERS = EXTENT_MARKERS[:2]
_REPEATED_TYPES = ("repeated",)


class Apparatus:
    def __init__(
        self,
        columns: WitnessColumns,
        markers: Iterable[Element],
        absent_sigla: Iterable[str],
        report: Report,
        is_native: bool,
    ) -> None:
        """`absent_sigla` are the witnesses that other files show to be lacunose at the start of this one."""
        self.columns = columns
        self._report = report
        self.rows: dict[Entry, Cells] = {}
        # For each entry, the uncited columns that were assigned its default reading.
        self.inferred_columns: dict[Entry, Cells] = {}
        # Number of entries that do not cite some extant witness.
        self.incomplete_entry_count = 0
        self._is_native = is_native
        self._enclosing_readings: dict[Element, tuple[Entry, int]] = {}
        self._absent_columns_by_verse: dict[Element | None, list[int]] = {}
        # For each app that is not a unit: the columns that lack the enclosed passage, and the reason.
        self._missing_columns_by_app: dict[Element, list[tuple[list[int], MissingReason]]] = {}
        first_marker_by_column: dict[int, str] = {}
        for marker in markers:
            for column in self._resolve_marker_columns(marker):
                first_marker_by_column.setdefault(column, get_local_name(marker))
        self._absent_columns = {
            column for column, name in first_marker_by_column.items() if name in _RESUME_MARKERS
        }
        self._initial_absence = {column: column in self._absent_columns for column in first_marker_by_column}
        self._absent_columns.update(
            column for column in map(columns.find_column, absent_sigla) if column is not None
        )
        self._is_negative = False

    def build_boundaries(self) -> FileBoundaries:
        absence_by_siglum = {
            self.columns.witnesses[column].siglum: (at_start, column in self._absent_columns)
            for column, at_start in self._initial_absence.items()
        }
        cited_sigla = frozenset(
            self.columns.witnesses[column].siglum for column in self.columns.cited_columns
        )
        return FileBoundaries(self._is_negative, absence_by_siglum, cited_sigla)

    def apply_marker(self, marker: Element) -> None:
        if get_local_name(marker) in _RESUME_MARKERS:
            self._absent_columns.difference_update(self._resolve_marker_columns(marker))
        else:
            self._absent_columns.update(self._resolve_marker_columns(marker))

    def record_non_unit_entry(self, entry: Entry) -> None:
        """Record the lacunae in an app that is not a unit. ITSEE uses one for witnesses lacking a verse."""
        if entry.element.get("type") == "lac":
            absent_columns = [
                column
                for citation in entry.citations
                for column in self._resolve_all_columns(citation.wit, citation.hand)
            ]
            self._absent_columns_by_verse[entry.element.getparent()] = absent_columns
            return
        if next(iter_descendants(entry.element, *EXTENT_MARKERS), None) is None:
            self._report.add_notice(
                "An app without a variant reading is no unit.", format_element_location(entry.element)
            )
        self._missing_columns_by_app[entry.element] = [
            (self._resolve_all_columns(citation.wit, citation.hand), citation.missing)
            for citation in entry.citations
            if citation.missing is not None
        ]

    def add_entry(
        self, entry: Entry, readings: list[Reading], default_reading: int | None
    ) -> tuple[tuple[str, str], ...]:
        """Fill the entry's row and return its `Unit.cited_as`.

        `default_reading` is the reading index for uncited witnesses, or None to leave them `NOT_CITED`.
        Readings for repeated citations are appended to `readings`.
        """
        direct_citations, group_citations = [], []
        spellings: list[tuple[str, str]] = []
        for citation in entry.citations:
            value = citation.index if citation.missing is None else int(citation.missing)
            if value is None:
                continue
            names = citation.wit.split()
            if self.columns.remainder_sigla and not self.columns.remainder_sigla.isdisjoint(names):
                default_reading = value
            direct_citations.append((value, self.columns.resolve_names(names, citation.hand)))
            group_citations += [
                (value, members) for members in self.columns.resolve_groups(names, citation.hand)
            ]
            spellings += self.columns.list_spellings(names)
        self._is_negative |= default_reading is not None
        check_dimensions(len(self.columns.witnesses), len(self.rows) + 1)

        row = [_NOT_CITED] * len(self.columns.witnesses)
        for value, columns in direct_citations:
            for column in columns:
                row[column] = value
        uncited_count = row.count(_NOT_CITED)
        if len(row) - uncited_count != sum(len(columns) for _, columns in direct_citations):
            self._resolve_repeated_citations(entry, readings, direct_citations, row)
        if uncited_count and not self._is_native:
            # Direct citations take precedence over groups, and smaller groups over larger ones.
            for value, members in sorted(group_citations, key=lambda pair: len(pair[1])):
                _fill_uncited(row, members, value)
            self._resolve_uncited_witnesses(entry, row, default_reading)
        self.rows[entry] = np.frombuffer(struct.pack(f"{len(row)}h", *row), dtype=np.int16)
        for citation in entry.citations:
            self._record_enclosure(entry, citation.element, citation.index)
        if entry.lemma and entry.lemma_duplicate:
            self._record_enclosure(entry, entry.lemma.element, entry.lemma_duplicate.index)
        return tuple(dict.fromkeys(spellings))

    def find_initial_reading(self, entry: Entry, stemma: LocalStemma, readings: list[Reading]) -> str | None:
        """Return the root attested by the initial text, A, or else the only root, or else None."""
        derived_nodes = {arc.target for arc in stemma.arcs}
        roots = [node for node in stemma.nodes if node not in derived_nodes]
        column = self.columns.find_column("A")
        if column is not None and (index := self.rows[entry][column]) >= 0 and readings[index].label in roots:
            return readings[index].label
        return roots[0] if len(roots) == 1 else None

    def build_cells(self) -> Cells:
        cells = np.full((len(self.rows), len(self.columns.witnesses)), _NOT_CITED, dtype=np.int16)
        for target, row in zip(cells, self.rows.values(), strict=True):
            target[: len(row)] = row
        return cells

    def _record_enclosure(self, entry: Entry, reading: Element, index: int | None) -> None:
        if index is not None and len(reading) and reading is not entry.element:
            self._enclosing_readings[reading] = entry, index

    def _resolve_all_columns(self, wit: str, hand: str = "") -> list[int]:
        names = wit.split()
        members = [column for group in self.columns.resolve_groups(names, hand) for column in group]
        return self.columns.resolve_names(names, hand) + members

    def _resolve_marker_columns(self, marker: Element) -> list[int]:
        containers = (marker, *marker.iterancestors("{*}rdg", "{*}lem", "{*}rdgGrp"))
        return self._resolve_all_columns(next(filter(None, map(get_wit_attribute, containers)), ""))

    def _resolve_repeated_citations(
        self,
        entry: Entry,
        readings: list[Reading],
        direct_citations: list[tuple[int, list[int]]],
        row: list[int],
    ) -> None:
        values_by_column: dict[int, dict[int, None]] = {}
        for value, columns in direct_citations:
            for column in columns:
                values_by_column.setdefault(column, {})[value] = None
        index_by_candidates = {
            reading.candidates: index
            for index, reading in enumerate(readings)
            if reading.types == _REPEATED_TYPES
        }
        original_count = len(readings)
        for column, cited_values in values_by_column.items():
            if len(cited_values) == 1:
                continue
            siglum = self.columns.witnesses[column].siglum
            indices = [value for value in cited_values if value >= 0]
            labels = tuple(readings[index].label for index in indices)
            if len(indices) > 1:
                row[column] = index_by_candidates.setdefault(labels, len(readings))
                if row[column] == len(readings):
                    readings.append(Reading("+".join(labels), types=_REPEATED_TYPES, candidates=labels))
                message = f"{siglum} is cited for readings {' and '.join(labels)}, and counts as ambiguous."
            elif indices:
                row[column] = indices[0]
                message = f"{siglum} is cited both as missing and for reading {labels[0]}, which it is given."
            else:
                continue
            self._report.add_notice(message, format_element_location(entry.element))
        unique_labels = deduplicate_names([reading.label for reading in readings])
        readings[original_count:] = (
            readings[position]._replace(label=unique_labels[position])
            for position in range(original_count, len(readings))
        )

    def _resolve_uncited_witnesses(self, entry: Entry, row: list[int], default_reading: int | None) -> None:
        witnesses = self.columns.witnesses
        self._resolve_corrected_witnesses(row)
        for marker in _find_leading_markers(entry) if self._initial_absence else ():
            self.apply_marker(marker)
        for app in entry.element.iterancestors("{*}app") if self._missing_columns_by_app else ():
            for columns, reason in self._missing_columns_by_app.get(app, ()):
                _fill_uncited(row, columns, reason)
        cited_columns = [column for column in self._absent_columns if row[column] >= 0]
        if cited_columns and next(iter_descendants(entry.element, *_RESUME_MARKERS), None) is None:
            for column in cited_columns:
                message = f"{witnesses[column].siglum} is cited where the markers say that it is not extant."
                self._report.add_notice(
                    f"{message} The citation is kept.", format_element_location(entry.element)
                )
        _fill_uncited(row, self._absent_columns, MissingReason.LACUNA)
        _fill_uncited(
            row, self._absent_columns_by_verse.get(entry.element.getparent(), ()), MissingReason.LACUNA
        )
        containers = entry.element.iterancestors("{*}rdg", "{*}lem") if self._enclosing_readings else ()
        skipped_columns: set[int] = set()
        if enclosing_reading := next(filter(None, map(self._enclosing_readings.get, containers)), None):
            outer_entry, index = enclosing_reading
            for column, value in enumerate(self.rows[outer_entry].tolist()):
                if row[column] == _NOT_CITED and value != index:
                    row[column] = MissingReason.OVERLAP if value >= 0 else value
            # Witnesses that the outer entry does not cite stay uncited, unless the enclosing reading is the
            # editor's text (a lemma without witnesses).
            if not (outer_entry.lemma and outer_entry.lemma.index == index and not outer_entry.lemma.wit):
                skipped_columns = set(np.flatnonzero(self.rows[outer_entry] == _NOT_CITED).tolist())
        if default_reading is None and entry.lemma not in entry.citations:
            return
        uncited_columns = [
            column
            for column, value in enumerate(row)
            if value == _NOT_CITED and not witnesses[column].hand and column not in skipped_columns
        ]
        self.incomplete_entry_count += bool(uncited_columns)
        if default_reading is not None:
            _fill_uncited(row, uncited_columns, default_reading)
            self.inferred_columns[entry] = np.array(uncited_columns, dtype=np.int16)

    def _resolve_corrected_witnesses(self, row: list[int]) -> None:
        """Infer the main text of a manuscript that is cited only before and after correction."""
        for main_column, layers in self.columns.layers.items():
            value_by_hand = {
                hand: row[column] for hand, column in layers.items() if row[column] != _NOT_CITED
            }
            if (
                row[main_column] == _NOT_CITED
                and BEFORE_CORRECTION in value_by_hand
                and len(value_by_hand) > 1
            ):
                row[main_column] = value_by_hand.get(AFTER_CORRECTION, value_by_hand[BEFORE_CORRECTION])


def _find_leading_markers(entry: Entry) -> list[Element]:
    """Return the markers before the first word of the lemma, which already apply to this entry."""
    if entry.lemma is None or not entry.lemma.text or (entry.lemma.element.text or "").strip():
        return []
    markers = []
    for child in entry.lemma.element:
        if get_local_name(child) not in EXTENT_MARKERS:
            break
        markers.append(child)
        if (child.tail or "").strip():
            break
    return markers


def _fill_uncited(row: list[int], columns: Iterable[int], value: int) -> None:
    for column in columns:
        if row[column] == _NOT_CITED:
            row[column] = value
