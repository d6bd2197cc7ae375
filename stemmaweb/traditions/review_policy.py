"""The approval policy and review state updates that `create_revision` applies to unreviewed changes."""

from collections.abc import Collection, Sequence

from django.db.models import QuerySet

from analysis.coherence.editing import Passage, get_passage
from analysis.errors import InputError
from analysis.model.collation import Collation
from analysis.recollation.corrections import get_witness_wordings
from analysis.recollation.differences import is_reassessed, list_changed_keys
from stemmaweb.traditions.models import Correction, Policy, Tradition


def get_required_approvals(tradition: Tradition) -> int:
    return Policy.objects.filter(tradition=tradition).values_list("approvals", flat=True).first() or 0


def delete_by_keys(queryset: QuerySet, keys: Collection[str]) -> None:
    key_list = list(keys)
    # SQLite limits the number of parameters in a statement.
    for start in range(0, len(key_list), 900):
        queryset.filter(key__in=key_list[start : start + 900]).delete()


def _strip_annotations(passage: Passage) -> Passage:
    stemma = passage.unit.assessment
    stripped_stemma = stemma and stemma._replace(note="", connectivity=None)
    return passage._replace(unit=passage.unit._replace(stemma=stripped_stemma))


def enforce_review_policy(
    tradition: Tradition, before: Collation, after: Collation, rows: Sequence[int]
) -> None:
    """Validate an unreviewed change, delete the verdicts and rechecks it invalidates, and record corrections.

    Call it while `tradition` is locked. `rows` are the indices of the units of `before` that may differ in
    `after`. Raises InputError if a local stemma changes and `tradition` requires approvals.
    """
    required_approvals = get_required_approvals(tradition)
    changed_stemma_keys, reassessed_keys, resolved_recheck_keys, corrections = [], [], [], []
    is_partial_diff = len(rows) < len(before.units)
    for key in (
        [before.units[row].key for row in rows] if is_partial_diff else list_changed_keys(before, after)
    ):
        if key not in before.row_by_key or key not in after.row_by_key:
            continue
        old_passage, new_passage = get_passage(before, key), get_passage(after, key)
        if is_reassessed(old_passage, new_passage):
            if required_approvals:
                raise InputError(
                    f"Nothing was saved: this would change the local stemma of {new_passage.unit.name}, "
                    "and that "
                    f"needs {required_approvals} approval{'s' * (required_approvals > 1)}. "
                    "Propose the change on the passage’s page."
                )
            reassessed_keys.append(key)
            # Changing only the note or connectivity does not resolve a recheck.
            if is_reassessed(_strip_annotations(old_passage), _strip_annotations(new_passage)):
                resolved_recheck_keys.append(key)
        if old_passage.unit.stemma != new_passage.unit.stemma:
            changed_stemma_keys.append(key)
        if old_passage.cells != new_passage.cells or old_passage.unit.readings != new_passage.unit.readings:
            new_wordings = get_witness_wordings(new_passage)
            corrections += [
                Correction(tradition=tradition, key=key, siglum=siglum, in_file=old_wording)
                for siglum, old_wording in get_witness_wordings(old_passage).items()
                if new_wordings.get(siglum, old_wording) != old_wording
            ]
    # An "agreed" verdict does not apply to a changed stemma.
    delete_by_keys(tradition.verdicts.filter(status="agreed"), {*changed_stemma_keys, *reassessed_keys})
    delete_by_keys(tradition.rechecks.all(), resolved_recheck_keys)
    Correction.objects.bulk_create(corrections, ignore_conflicts=True)
