"""The tabular form of results and exports."""

from collections.abc import Sequence
from typing import Any, NamedTuple


class Table(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[Any]]
