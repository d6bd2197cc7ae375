"""Accepts the suggested stemmata for a range of units. Large batches run as a job."""

from collections.abc import Callable
from functools import partial

from django.db import transaction

from analysis.coherence.drafts import BaseText, DraftStrategy
from analysis.coherence.rules import RuleOptions
from analysis.core.options import FrozenModel
from analysis.errors import InputError
from analysis.model.selection import Selection
from stemmaweb.accounts.models import User
from stemmaweb.jobs import queue
from stemmaweb.local_stemmata.drafts import build_draft_changes
from stemmaweb.local_stemmata.incremental_comparison import load_comparison
from stemmaweb.local_stemmata.models import Acceptance
from stemmaweb.local_stemmata.persistence import save_passages
from stemmaweb.traditions.models import Revision

JOB_KIND = "acceptance"
STRATEGY_DESCRIPTIONS: dict[DraftStrategy, str] = {
    "coherence": "from the reading of their closest relatives",
    "base": "all directly from the initial reading",
    "unknown": "from an unknown source",
}
# This many drafts take about 0.1 s.
MAX_SYNCHRONOUS_DRAFTS = 200
# Storing a batch blocks all other edits of the tradition.
MAX_DRAFTS = 10_000


class SuggestionBatch(FrozenModel):
    """The options and unit keys that determine a batch of suggestions. Stored in `Acceptance.choices`."""

    selection: Selection
    rules: RuleOptions
    base: BaseText
    base_name: str
    manner: DraftStrategy
    keys: list[str]


def prepare_batch_save(
    base_revision: Revision, author: User, batch: SuggestionBatch
) -> Callable[[], Revision | None]:
    """Compute the drafts of `batch` and return a function that saves them.

    The drafts come from `base_revision`, which the editor saw, even if later revisions exist.
    """
    comparison_state = load_comparison(base_revision, batch.selection, batch.rules.rule_set)
    changes = build_draft_changes(comparison_state, batch.keys, batch.base, batch.manner)
    if not changes:
        raise InputError(f"There is nothing to accept: {batch.base_name} settles no unassessed passage here.")
    summary = (
        f"Accepted {len(changes):,} suggestions from {changes[0][0].unit.name} "
        f"to {changes[-1][0].unit.name}: {batch.base_name} as initial, "
        f"the others {STRATEGY_DESCRIPTIONS[batch.manner]}"
    )
    return partial(save_passages, base_revision.tradition, author, changes, summary)


@transaction.atomic
def enqueue_acceptance(base_revision: Revision, author: User, batch: SuggestionBatch) -> Acceptance:
    if len(batch.keys) > MAX_DRAFTS:
        raise InputError(
            f"Up to {MAX_DRAFTS:,} suggestions can be accepted at once, and this range has "
            f"{len(batch.keys):,}. Choose a shorter one."
        )
    job = queue.submit_job(JOB_KIND, author, is_temporary=True)
    return Acceptance.objects.create(
        seen=base_revision, author=author, choices=batch.model_dump(mode="json"), job=job
    )
