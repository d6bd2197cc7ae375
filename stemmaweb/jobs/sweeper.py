"""Recovers from dead workers and lost messages.

Every worker runs a sweeper, so no extra service is needed.
"""

from datetime import datetime, timedelta

from django.utils import timezone

from stemmaweb.jobs import queue
from stemmaweb.jobs.broker import delete_delivered_messages, notify_one_worker
from stemmaweb.jobs.models import HEARTBEAT_TIMEOUT, Part, Worker

SWEEP_INTERVAL = timedelta(seconds=3)


class Sweeper:
    def __init__(self, worker_name: str, *, is_quick: bool) -> None:
        self.worker_name = worker_name
        self.is_quick = is_quick
        self.last_heartbeat_at: datetime | None = None

    def run_cycle(self) -> None:
        now = timezone.now()
        Worker.objects.update_or_create(
            name=self.worker_name, defaults={"seen_at": now, "quick": self.is_quick}
        )
        # Skip one cycle after a database outage or system suspend, so that others can send heartbeats.
        if self.last_heartbeat_at and timezone.now() - self.last_heartbeat_at < HEARTBEAT_TIMEOUT / 2:
            recover_stale_parts()
        self.last_heartbeat_at = timezone.now()
        if Worker.objects.filter_idle().filter(name=self.worker_name).exists():
            notify_one_worker(is_quick=self.is_quick)


def recover_stale_parts() -> None:
    cutoff = timezone.now() - HEARTBEAT_TIMEOUT
    queue.requeue_parts(Part.objects.filter(heartbeat_at__lt=cutoff))
    Worker.objects.filter(seen_at__lt=cutoff).delete()
    delete_delivered_messages()
