"""The job handler that accepts large batches of suggestions."""

from collections.abc import Callable, Sequence
from datetime import timedelta

from django.utils import timezone

from analysis.errors import InputError
from analysis.framework.declaration import Json
from stemmaweb.jobs.models import Job
from stemmaweb.jobs.work import JobHandler
from stemmaweb.local_stemmata.acceptance import JOB_KIND, SuggestionBatch, prepare_batch_save
from stemmaweb.local_stemmata.models import Acceptance
from stemmaweb.traditions.models import Role


class AcceptanceHandler(JobHandler, kind=JOB_KIND):
    @classmethod
    def delete_expired_data(cls) -> None:
        Job.objects.filter(kind=JOB_KIND, finished_at__lt=timezone.now() - timedelta(days=1)).delete()

    def finalize_job(self, outcomes: Sequence[Json]) -> Callable[[], None]:
        acceptance = Acceptance.objects.select_related("seen__tradition", "author").get(job=self.job)
        base_revision, author = acceptance.seen, acceptance.author
        self.monitor(0.2, note="Working out the suggestions.")
        save_batch = prepare_batch_save(
            base_revision, author, SuggestionBatch.model_validate(acceptance.choices)
        )

        def store_result() -> None:
            if not base_revision.tradition.memberships.filter(user=author, role__gte=Role.EDITOR).exists():
                raise InputError(f"Nothing was saved: {author} is no longer an editor.")
            revision = save_batch()
            acceptance.saved_as = revision.number if revision else None
            acceptance.save(update_fields=["saved_as"])

        return store_result
