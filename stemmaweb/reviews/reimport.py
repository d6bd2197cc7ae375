"""Plans the re-import of a corrected file. The same plan is previewed and then committed."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from analysis.coherence.editing import Passage, describe_assessment_changes, get_passage, replace_passages
from analysis.formats.import_types import Answer, Question
from analysis.framework.declaration import Json
from analysis.model.collation import Collation
from analysis.recollation.corrections import get_witness_wordings, transfer_cells
from analysis.recollation.differences import (
    describe_global_changes,
    describe_unit_changes,
    find_passage,
    list_changed_keys,
)
from analysis.recollation.transfer import transfer_assessments
from stemmaweb.accounts.models import User
from stemmaweb.reviews.replacement import (
    Replacement,
    describe_label_changes,
    find_keys_with_notes,
    replace_collation,
)
from stemmaweb.reviews.restored_units import filter_units_by_key, restore_unit_keys
from stemmaweb.traditions.loader import load_collation
from stemmaweb.traditions.models import Correction, LocalStemma, Revision, Tradition, VariationUnit
from stemmaweb.traditions.review_policy import get_required_approvals

# The keys of the two conflict questions, and the answer that selects the file's version.
STEMMATA_QUESTION_KEY, CELLS_QUESTION_KEY, FILE_ANSWER = "whose-stemmata", "whose-cells", "file"
_MAX_LISTED_UNITS = 300


@dataclass
class ReimportPlan:
    """The result of merging `imported_collation` into `tradition`.

    `answers` resolve conflicts, except in units edited after `previewed_revision_number`, the revision that
    the preview was based on. Those units keep the site's version.
    """

    tradition: Tradition
    imported_collation: Collation
    answers: Mapping[str, str]
    previewed_revision_number: int | None = None
    # By unit key, the file's conflicts with corrected cells and with the team's stemmata.
    cell_conflicts: dict[str, list[str]] = field(default_factory=dict)
    stemma_conflicts: dict[str, list[str]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        tradition = self.tradition
        self.head, self.required_approvals = tradition.head, get_required_approvals(tradition)
        self.head_collation = load_collation(tradition.get_current_revision())
        self._edited_keys = {
            key
            for model in (VariationUnit, LocalStemma)
            for key in model.objects.filter(
                tradition=tradition, since__gt=self.previewed_revision_number or self.head
            ).values_list("key", flat=True)
        }
        self.imported_collation, self._restored_collations = restore_unit_keys(
            tradition, self.head_collation, self.imported_collation
        )
        # By unit key, the last stored collation that contained each imported unit.
        self._last_collation_by_key = dict.fromkeys(
            self.head_collation.row_by_key.keys() & self.imported_collation.row_by_key.keys(),
            self.head_collation,
        )
        self._last_collation_by_key |= {
            key: old_collation
            for old_collation in self._restored_collations
            for key in old_collation.row_by_key
        }
        self.replacement = self._apply_decisions(self._apply_corrections())

    def _prefers_file(self, question_key: str, key: str) -> bool:
        return self.answers.get(question_key) == FILE_ANSWER and key not in self._edited_keys

    def _apply_corrections(self) -> Collation:
        corrections_by_key: dict[str, list[Correction]] = defaultdict(list)
        for correction in self.tradition.corrections.order_by("pk"):
            if correction.key in self._last_collation_by_key:
                corrections_by_key[correction.key].append(correction)
        self._corrections = [
            correction for corrections in corrections_by_key.values() for correction in corrections
        ]
        passages = []
        for key, corrections in corrections_by_key.items():
            local_passage, imported_passage = (
                get_passage(self._last_collation_by_key[key], key),
                get_passage(self.imported_collation, key),
            )
            local_wordings, imported_wordings = (
                get_witness_wordings(local_passage),
                get_witness_wordings(imported_passage),
            )
            sigla = [
                correction.siglum
                for correction in corrections
                if local_wordings.get(correction.siglum) != correction.in_file
            ]
            passage, conflicts = transfer_cells(local_passage, imported_passage, sigla)
            for correction in corrections:
                correction.in_file = imported_wordings.get(correction.siglum, correction.in_file)
            if conflicts:
                self.cell_conflicts[key] = conflicts
                passages += [] if self._prefers_file(CELLS_QUESTION_KEY, key) else [passage]
        return replace_passages(self.imported_collation, passages)

    def _apply_decisions(self, evidence: Collation) -> Replacement:
        merged_collation, recheck_reasons, competing_passages = transfer_assessments(
            self.head_collation, evidence
        )
        for old_collation in self._restored_collations:
            restored_merge = transfer_assessments(
                old_collation, filter_units_by_key(evidence, old_collation.row_by_key)
            )
            merged_collation = replace_passages(
                merged_collation,
                (get_passage(restored_merge.collation, key) for key in old_collation.row_by_key),
            )
            recheck_reasons |= restored_merge.warnings
            competing_passages = [
                passage for passage in competing_passages if passage.unit.key not in old_collation.row_by_key
            ] + restored_merge.conflicting_passages
        versions = LocalStemma.objects.filter(tradition=self.tradition).values_list("key", "graph")
        # A withdrawn stemma counts as a decision. A note alone does not, but must be preserved.
        assessed_keys = {key for key, graph in versions if graph and graph["nodes"]}
        versioned_keys = {key for key, _ in versions}
        adopted_passages: list[Passage] = []
        proposed_passages: list[Passage] = []
        for imported_passage in competing_passages:
            key = imported_passage.unit.key
            if key in versioned_keys and imported_passage.unit.assessment is None:
                continue
            if key in assessed_keys:
                self.stemma_conflicts[key] = describe_assessment_changes(
                    get_passage(merged_collation, key), imported_passage
                )
                if not self._prefers_file(STEMMATA_QUESTION_KEY, key):
                    continue
            else:
                imported_passage = _merge_notes(get_passage(merged_collation, key), imported_passage)
            (
                proposed_passages
                if self.required_approvals and imported_passage.unit.stemma
                else adopted_passages
            ).append(imported_passage)
        recheck_reasons = {key: reasons for key, reasons in recheck_reasons.items() if key in versioned_keys}
        return Replacement(
            replace_passages(merged_collation, adopted_passages),
            recheck_reasons,
            [passage.unit.key for passage in adopted_passages],
            proposed_passages,
        )

    @property
    def is_current(self) -> bool:
        return (self.head, self.required_approvals) == (
            self.tradition.head,
            get_required_approvals(self.tradition),
        )

    def commit_revision(self, author: User, summary: str) -> Revision:
        """Store the plan as a revision. The caller must hold the lock, and `is_current` must be true."""
        Correction.objects.bulk_update(self._corrections, ["in_file"], batch_size=300)
        return replace_collation(self.tradition, author, summary, self.replacement)

    def build_questions(self) -> list[Question]:
        def build_question(
            key: str, prompt: str, local_label: str, file_label: str, help_text: str
        ) -> Question:
            selected_answer = FILE_ANSWER if self.answers.get(key) == FILE_ANSWER else "site"
            return Question(
                key,
                prompt,
                (Answer("site", local_label), Answer(FILE_ANSWER, file_label)),
                selected_answer,
                help_text,
            )

        stemmata_question = build_question(
            STEMMATA_QUESTION_KEY,
            f"The file has another local stemma than yours in "
            f"{_format_unit_count(len(self.stemma_conflicts))}.",
            "Keep ours",
            "Put the file’s up as proposals" if self.required_approvals else "Take the file’s",
            "Yours stay in the history, and the file is kept, whichever you choose.",
        )
        cells_question = build_question(
            CELLS_QUESTION_KEY,
            f"The file contradicts corrections made on this site, in "
            f"{_format_unit_count(len(self.cell_conflicts))}.",
            "Keep our corrections",
            "Take what the file says",
            "They are listed below.",
        )
        return [stemmata_question] * bool(self.stemma_conflicts) + [cells_question] * bool(
            self.cell_conflicts
        )

    def build_diff_preview(self) -> Json:
        """Describe the changes for the preview page. The keys are stored in `Upload.preview`."""
        old_collation, (new_collation, recheck_reasons, adopted_keys, proposed_passages) = (
            self.head_collation,
            self.replacement,
        )
        changes = {
            key: lines
            for key in list_changed_keys(old_collation, new_collation)
            if (
                lines := describe_unit_changes(
                    find_passage(old_collation, key), find_passage(new_collation, key)
                )
            )
        }
        minor_changes = {
            key: lines
            for key, lines in changes.items()
            if all(line.startswith(("name was ", "relettered: ")) for line in lines)
        }

        def build_section(title: str, lines_by_key: Mapping[str, list[str]], is_open: bool = True) -> Json:
            unit_sources = (
                (key, new_collation if key in new_collation.row_by_key else old_collation)
                for key in list(lines_by_key)[:_MAX_LISTED_UNITS]
            )
            rows = [
                (collation.units[collation.row_by_key[key]].name, lines_by_key[key])
                for key, collation in unit_sources
            ]
            return {"title": title, "count": len(lines_by_key), "rows": rows, "is_open": is_open}

        replaced_keys, added_count = (
            set(adopted_keys),
            len(new_collation.row_by_key.keys() - old_collation.row_by_key.keys()),
        )
        removed_count = len(old_collation.row_by_key.keys() - new_collation.row_by_key.keys())
        retained_note_keys = (
            find_keys_with_notes(old_collation) & find_keys_with_notes(new_collation)
        ) - replaced_keys
        notes = {
            key: [label_changes]
            for key, label_changes in describe_label_changes(
                old_collation, new_collation, retained_note_keys
            ).items()
        }
        is_renamed = any(lines[0].startswith("name was ") for lines in changes.values())
        return {
            "revision": self.head,
            "general": describe_global_changes(old_collation, new_collation),
            "added": added_count,
            "removed": removed_count,
            "is_unlike": 2 * removed_count > len(old_collation.units),
            "changed": len(changes) - len(minor_changes) - added_count - removed_count,
            "carried": sum(
                bool(unit.assessment) and unit.key not in recheck_reasons and unit.key not in replaced_keys
                for unit in old_collation.units
            ),
            "doubted": len(recheck_reasons),
            "proposed": len(proposed_passages),
            "selections": [
                saved_selection.name
                for saved_selection in self.tradition.selections.all()
                if (is_renamed or removed_count)
                and any(
                    map(saved_selection.values.get, ("from_unit", "to_unit", "exclude_units", "unit_weights"))
                )
            ],
            "lists": [
                build_section("Decisions that will be queued for review", recheck_reasons),
                build_section(
                    "Units that come back",
                    {
                        key: ["with the team’s earlier work"]
                        for restored_collation in self._restored_collations
                        for key in restored_collation.row_by_key
                    },
                ),
                build_section("Corrections that the file contradicts", self.cell_conflicts),
                build_section(
                    "Where the file’s local stemma differs from yours, in its letters", self.stemma_conflicts
                ),
                build_section("Notes to check, since they may use the old letters", notes),
                build_section(
                    "Units changed, added or removed",
                    {key: lines for key, lines in changes.items() if key not in minor_changes},
                ),
                build_section("Only renamed or relettered", minor_changes, is_open=False),
            ],
        }


def _merge_notes(local_passage: Passage, imported_passage: Passage) -> Passage:
    """Merge the note and connectivity of the unassessed `local_passage` into `imported_passage`."""
    local_stemma, imported_stemma = local_passage.unit.stemma, imported_passage.unit.stemma
    if local_stemma is None or imported_stemma is None:
        return imported_passage
    note = "\n\n".join(dict.fromkeys(filter(None, (local_stemma.note, imported_stemma.note))))
    stemma = imported_stemma._replace(
        note=note, connectivity=local_stemma.connectivity or imported_stemma.connectivity
    )
    return imported_passage._replace(unit=imported_passage.unit._replace(stemma=stemma))


def _format_unit_count(count: int) -> str:
    return f"{count:,} unit{'s' * (count != 1)}"
