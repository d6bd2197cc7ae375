"""Detects the TEI dialect, which determines how uncited witnesses are interpreted."""

import re

from analysis.core.formatting import format_count, format_truncated_list
from analysis.formats.markup import format_element_location
from analysis.formats.report import Report
from analysis.formats.tei.apparatus import Apparatus
from analysis.formats.tei.columns import WitnessColumns
from analysis.formats.tei.entries import Citation, Entry
from analysis.formats.tei.readings import find_lemma_duplicate

_UNCITED_OPTIONS = {
    "bare": "It reads the lemma where the lemma names no witnesses, and is missing elsewhere",
    "lemma": "It always reads the lemma",
    "missing": "It is always missing",
}


class Dialect:
    def __init__(
        self, entries: list[Entry], columns: WitnessColumns, report: Report, is_native: bool
    ) -> None:
        self.is_native = is_native
        self._report = report
        self._is_itsee = any(
            app_entry.element.get("type") == "main" and app_entry.element.get("from") for app_entry in entries
        )
        units = [] if is_native else [entry for entry in entries if entry.is_unit]
        self._lemma_duplicates = {entry: find_lemma_duplicate(entry) for entry in units}
        unattested_lemma_entries = [entry for entry in units if entry.lemma and not entry.lemma.wit]
        # If most lemmas only repeat a reading for display, an exception is an error, not a negative entry.
        self._has_display_lemmas = 2 * sum(
            self._lemma_duplicates[entry] is not None for entry in unattested_lemma_entries
        ) > len(unattested_lemma_entries)
        self._is_negative_itsee = self._is_itsee and 2 * sum(
            map(bool, map(_find_unattested_reading_a, units))
        ) > len(units)
        self._columns = columns
        self._family_columns = (
            self._ask_for_families() if unattested_lemma_entries and not self._has_display_lemmas else set()
        )
        self._default_policy = "lemma" if not self._is_itsee and self._cites_only_base_text(units) else "bare"
        self._uncited_policy = report.answers.get("unnamed", self._default_policy)

        if is_native:
            self.name = "TEI written by Stemmarium"
        elif self._is_itsee:
            self.name = f"ITSEE export, {'negative' if self._is_negative_itsee else 'positive'} apparatus"
        elif any(entry.span for entry in units):
            self.name = "TEI with double end-points (Classical Text Editor)"
        elif any(entry.stemma for entry in units):
            self.name = "TEI with local stemmata (open-cbgm)"
        else:
            self.name = "TEI parallel segmentation"

    def _cites_only_base_text(self, units: list[Entry]) -> bool:
        """Return whether this is a negative apparatus in which every lemma cites only the base text."""
        base_sigla = {entry.lemma.wit if entry.lemma else "" for entry in units}
        if (
            len(units) < 3
            or len(base_sigla) > 1
            or len(base_sigla.pop().split()) != 1
            or any(self._lemma_duplicates.values())
        ):
            return False
        # A positive apparatus cites most witnesses in most entries, and all witnesses in many.
        sigla_per_entry = [
            {name for citation in entry.citations for name in citation.wit.split()} for entry in units
        ]
        witness_count = len(set().union(*sigla_per_entry))
        complete_entry_count = sum(len(names) == witness_count for names in sigla_per_entry)
        is_sparse = 3 * sum(map(len, sigla_per_entry)) < 2 * witness_count * len(units)
        return is_sparse and 10 * complete_entry_count < len(units)

    def _ask_for_families(self) -> set[int]:
        """Ask whether Greek-letter sigla whose notes name witnesses are families. Return their columns."""
        witnesses = self._columns.witnesses
        sigla = {witness.siglum for witness in witnesses}
        family_columns = {
            column
            for column, witness in enumerate(witnesses)
            if re.fullmatch("[Α-Ωα-ω]", witness.siglum)
            and len(sigla.intersection(re.findall(r"\w+", witness.note)) - {witness.siglum}) > 1
        }
        if not family_columns:
            return set()
        names = format_truncated_list(witnesses[column].siglum for column in sorted(family_columns))
        answers = {"families": "Families of other witnesses", "witnesses": "Witnesses like any other"}
        if self._report.ask_question("families", f"What are {names}?", answers, "families") == "witnesses":
            self._report.set_question_effect(
                "families", "Unnamed witnesses read the lemma where these are cited, too."
            )
            return set()
        self._report.set_question_effect(
            "families",
            "Where one is cited, unnamed witnesses are missing, since they may belong to it. "
            "To give them its reading, name its members.",
        )
        return family_columns

    def remove_display_lemma(self, entry: Entry) -> None:
        """Remove the lem from `entry.citations` if it exists only for display."""
        lemma = entry.lemma
        if lemma is None:
            return
        entry.lemma_duplicate = self._lemma_duplicates[entry]
        if entry.lemma_duplicate or self._is_itsee or (self._has_display_lemmas and not lemma.wit):
            entry.citations.remove(lemma)
            if self._is_negative_itsee and (reading_a := _find_unattested_reading_a(entry)):
                reading_a.wit = lemma.wit

    def get_default_reading(self, entry: Entry) -> int | None:
        """Return the reading index for witnesses that `entry` does not cite, or None if they are missing."""
        if self._uncited_policy == "missing":
            return None
        if self._is_negative_itsee:
            return next((citation.index for citation in entry.citations if citation.label == "a"), None)
        lemma = entry.lemma
        if lemma is None or (self._is_itsee and self._uncited_policy == "bare"):
            return None
        if "conjecture" in lemma.types and self._uncited_policy == "bare":
            message = "The lemma is credited to an editor, so it is not given to unnamed witnesses."
            self._report.add_notice(message, format_element_location(entry.element))
            return None
        if self._family_columns and any(
            self._family_columns.intersection(self._columns.resolve_names(citation.wit.split()))
            for citation in entry.citations
        ):
            return None
        # In a negative apparatus, a rdg that repeats an unattested lemma only adds a marker or note.
        is_negative = not lemma.wit and not self._has_display_lemmas
        return (
            (entry.lemma_duplicate or lemma).index if is_negative or self._uncited_policy == "lemma" else None
        )

    def report_uncited_policy(self, apparatus: Apparatus) -> None:
        if not (apparatus.incomplete_entry_count or "unnamed" in self._report.answers):
            return
        self._report.ask_question(
            "unnamed",
            "What does a witness read where an entry does not name it?",
            _UNCITED_OPTIONS,
            self._default_policy,
        )
        inferred_count = sum(map(len, apparatus.inferred_columns.values()))
        entry_count_text = format_count(apparatus.incomplete_entry_count, "entry passes", "entries pass")
        self._report.set_question_effect(
            "unnamed",
            f"{entry_count_text} over some witness, "
            f"and the lemma is supplied in {format_count(inferred_count, 'cell')}.",
        )
        if self._is_negative_itsee:
            self._report.add_notice(
                "This is a negative apparatus without a list of witnesses: "
                "a witness that never differs from reading a cannot be known from it."
            )


def _find_unattested_reading_a(entry: Entry) -> Citation | None:
    return next(
        (citation for citation in entry.citations if citation.label == "a" and not citation.wit), None
    )
