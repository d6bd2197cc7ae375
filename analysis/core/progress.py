"""Progress reporting for readers, writers and analyses."""

from typing import Protocol


class Monitor(Protocol):
    def __call__(self, fraction: float, *, best: float | None = None, note: str = "") -> None:
        """Report progress. Call it about once a second or more: it raises if the job was cancelled.

        Args:
            fraction: The completed fraction of this unit of work, from 0 to 1.
            best: The best (lowest) score so far.
            note: A status message for the user.
        """


def ignore_progress(fraction: float, *, best: float | None = None, note: str = "") -> None:
    """A `Monitor` that does nothing."""
