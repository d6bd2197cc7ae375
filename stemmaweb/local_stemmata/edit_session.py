"""An editor's unsaved work on one passage: the base revision and the edits applied to it."""

from dataclasses import dataclass, replace
from functools import cached_property

from pydantic import TypeAdapter, ValidationError

from analysis.coherence.editing import (
    Edit,
    Passage,
    apply_edit,
    apply_edits,
    describe_assessment_changes,
    get_passage,
)
from analysis.errors import InputError
from analysis.recollation.transfer import relabel_edit
from stemmaweb.local_stemmata.persistence import is_passage_current, is_unchanged_since
from stemmaweb.traditions.loader import load_collation
from stemmaweb.traditions.models import Revision

_EDITS_ADAPTER = TypeAdapter(tuple[Edit, ...])


def parse_edits(text: str) -> tuple[Edit, ...]:
    try:
        return _EDITS_ADAPTER.validate_json(text)
    except ValidationError:
        raise InputError("The edit could not be read. Load the page again.") from None


@dataclass(frozen=True)
class EditSession:
    unit_key: str
    # The latest revision in which the passage is the same as when editing began.
    revision: Revision
    edits: tuple[Edit, ...] = ()

    @classmethod
    def from_edits(
        cls, unit_key: str, base_revision: Revision, head_revision: Revision, edits: tuple[Edit, ...]
    ) -> EditSession:
        """Create a session, rebased on `head_revision` if the passage is unchanged since `base_revision`."""
        is_unchanged = is_unchanged_since(
            head_revision.tradition, base_revision.number, unit_key
        ) or is_passage_current(
            get_passage(load_collation(base_revision), unit_key), load_collation(head_revision)
        )
        return cls(unit_key, head_revision if is_unchanged else base_revision, edits)

    @cached_property
    def base_passage(self) -> Passage:
        return get_passage(load_collation(self.revision), self.unit_key)

    @cached_property
    def passage(self) -> Passage:
        return apply_edits(self.base_passage, self.edits)

    @cached_property
    def changes(self) -> list[str]:
        return describe_assessment_changes(self.base_passage, self.passage)

    @property
    def is_empty(self) -> bool:
        return self.passage.unit.assessment is None and not self.changes

    @property
    def edits_json(self) -> str:
        return _EDITS_ADAPTER.dump_json(self.edits, exclude_defaults=True).decode()

    def with_edit(self, edit: Edit) -> EditSession:
        """Return a session with `edit` appended. Raise InputError if `edit` is invalid."""
        apply_edit(self.passage, edit)
        return replace(self, edits=(*self.edits, edit))

    def with_note(self, note: str) -> EditSession:
        stemma = self.passage.unit.stemma
        # Browsers normalise line endings, which must not count as an edit.
        if note.splitlines() == (stemma.note if stemma else "").splitlines():
            return self
        return self.with_edit(Edit(action="note", note="\n".join(note.splitlines())))

    def with_connectivity(self, text: str) -> EditSession:
        stemma = self.passage.unit.stemma
        if text.strip() == str((stemma and stemma.connectivity) or ""):
            return self
        return self.with_edit(
            Edit.from_values({"action": "connectivity", "connectivity": text.strip() or None})
        )

    def replay_edits(self, revision: Revision) -> EditSession:
        """Apply the edits to `revision`, translating reading labels that differ there."""
        old_session, new_session = (
            EditSession(self.unit_key, self.revision),
            EditSession(self.unit_key, revision),
        )
        for edit in self.edits:
            old_session, new_session = (
                old_session.with_edit(edit),
                new_session.with_edit(relabel_edit(edit, old_session.passage, new_session.passage)),
            )
        return new_session

    def undo_last_edit(self) -> EditSession:
        return replace(self, edits=self.edits[:-1])
