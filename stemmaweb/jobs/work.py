"""The base class and registry of job handlers."""

from collections.abc import Callable, Sequence

from analysis.core.progress import Monitor
from analysis.framework.declaration import Json, Round
from stemmaweb.jobs.models import Job

HANDLER_BY_KIND: dict[str, type[JobHandler]] = {}


class NotReadyError(Exception):
    """The part cannot start yet, and is requeued. Sleep briefly before raising it, to avoid a busy loop."""


class JobHandler:
    """Subclass it, with `kind="…"`, in an app's `work` module.

    A single-part job needs only `finalize_job`.
    """

    def __init_subclass__(cls, kind: str) -> None:
        HANDLER_BY_KIND[kind] = cls

    def __init__(self, job: Job, monitor: Monitor) -> None:
        self.job = job
        self.monitor = monitor
        # Set by `finalize_job`: the bytes that its result adds to the owner's storage.
        self.result_size = 0

    @classmethod
    def preload_resources(cls) -> None:
        """Load slow resources. Called in a background thread when a worker starts."""

    @classmethod
    def delete_expired_data(cls) -> None:
        """Delete data past its retention period. Every worker calls this once a minute."""

    def plan_round(self, outcomes: Sequence[Json]) -> Round | None:
        """Return the next round, given the `outcomes` of all finished parts, or None to finalise the job."""
        return None

    def execute_part(self, instructions: Json) -> Json:
        """Execute one part of a round, and return its outcome."""
        raise NotImplementedError

    def finalize_job(self, outcomes: Sequence[Json]) -> Callable[[], None]:
        """Compute the result, and return a callback that stores it in the transaction that ends the job."""
        raise NotImplementedError
