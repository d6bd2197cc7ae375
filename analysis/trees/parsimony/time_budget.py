"""Search time accounting: only time in which a part was running counts, not time in the queue."""

import math
import time
from collections.abc import Sequence

from analysis.framework.declaration import Json


def compute_active_seconds(outcomes: Sequence[Json]) -> float:
    """Sum the "period" intervals of `outcomes`, counting overlaps once."""
    active_seconds, latest_end = 0.0, -math.inf
    for start_time, end_time in sorted(outcome["period"] for outcome in outcomes):
        active_seconds += max(end_time - max(start_time, latest_end), 0)
        latest_end = max(latest_end, end_time)
    return active_seconds


def compute_remaining_seconds(time_limit: float | None, outcomes: Sequence[Json]) -> float | None:
    return None if time_limit is None else time_limit - compute_active_seconds(outcomes)


def compute_deadline(seconds: float | None) -> float:
    return math.inf if seconds is None else time.time() + seconds
