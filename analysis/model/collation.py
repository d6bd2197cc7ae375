"""The collation as read from the file, before any selection of witnesses, hands or folding."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

Cells = NDArray[np.int16]


class MissingReason(IntEnum):
    """Why a cell has no reading. The values are stored, so they never change."""

    NOT_CITED = -1
    LACUNA = -2
    OVERLAP = -3
    ILLEGIBLE = -4
    UNKNOWN = -5

    @property
    def label(self) -> str:
        return self.name.lower().replace("_", " ")


class Witness(NamedTuple):
    """One column of the collation: a manuscript's main text, or one other hand in it."""

    siglum: str
    # Both are empty for a main text; "01C2" has manuscript "01" and hand "C2".
    manuscript: str = ""
    hand: str = ""
    # A layer is a hand that the file does not list as a witness in its own right. Where it has no
    # reading its cell is NOT_CITED, and the selection's hand policy resolves it.
    layer: bool = False
    # False when the file has a list of witnesses that leaves this one out.
    declared: bool = True
    not_before: int | None = None
    not_after: int | None = None
    note: str = ""


class Reading(NamedTuple):
    # Unique within its unit; local stemmata and `parent` and `candidates` refer to it.
    label: str
    # "" is an omission. None means that the file gives a code and no wording.
    text: str | None = None
    # For instance "defective", "orthographic", "split", "ambiguous".
    types: tuple[str, ...] = ()
    # The reading of which this is a subreading, or from which it was split.
    parent: str | None = None
    # A reading with candidates stands for "one of these", in the file's order. Its type says why:
    # "ambiguous", "polymorphic", or "repeated" for a witness that the unit cites twice.
    candidates: tuple[str, ...] = ()


class Arc(NamedTuple):
    source: str
    target: str
    weight: float | None = None


class LocalStemma(NamedTuple):
    """How a unit's readings arose. Any root other than `initial` has an unknown source."""

    # Reading labels. A file may name a node that has no reading.
    nodes: tuple[str, ...]
    arcs: tuple[Arc, ...]
    initial: str | None = None
    connectivity: int | None = None
    note: str = ""


class Unit(NamedTuple):
    # Unique, and kept when the collation is uploaded again; `name` need not be unique.
    key: str
    # The display name, such as "3Jo 1:4/22-26".
    name: str
    readings: tuple[Reading, ...]
    # The base text of this unit, if the file gives one.
    lemma: str | None = None
    # The chapter or other division that contains the unit.
    section: str = ""
    types: tuple[str, ...] = ()
    weight: float = 1.0
    note: str = ""
    # The location in the source file, such as "line 649".
    place: str = ""
    # (siglum, as the file wrote it) wherever the two differ, such as ("01", "01*V").
    cited_as: tuple[tuple[str, str], ...] = ()
    stemma: LocalStemma | None = None

    @property
    def assessment(self) -> LocalStemma | None:
        """The local stemma, or None if it has no nodes and only stores a note or a connectivity."""
        return self.stemma if self.stemma and self.stemma.nodes else None


@dataclass(frozen=True, eq=False)
class Collation:
    witnesses: tuple[Witness, ...]
    units: tuple[Unit, ...]
    # [unit, witness]: an index into the unit's readings, or a `MissingReason` value.
    cells: Cells
    title: str = ""
    kind: Literal["text", "languages"] = "text"
    simulated: bool = False

    def __post_init__(self) -> None:
        if self.cells.shape != (len(self.units), len(self.witnesses)) or self.cells.dtype != np.int16:
            raise ValueError("cells must be int16, with a row for each unit and a column for each witness")
        # Collations are shared between revisions and threads.
        self.cells.flags.writeable = False

    def __repr__(self) -> str:
        """Keep it short: notebooks would otherwise display every reading."""
        return f"<Collation of {len(self.witnesses):,} witnesses and {len(self.units):,} units>"

    @cached_property
    def sigla(self) -> tuple[str, ...]:
        return tuple(witness.siglum for witness in self.witnesses)

    @cached_property
    def column_by_siglum(self) -> dict[str, int]:
        return {siglum: column for column, siglum in enumerate(self.sigla)}

    @cached_property
    def row_by_key(self) -> dict[str, int]:
        return {unit.key: row for row, unit in enumerate(self.units)}

    def replace_units(self, units: Iterable[Unit], cells: Cells | None = None) -> Collation:
        """Return a copy that reuses the cached indexes. `units` must have the same keys in the same order."""
        collation = replace(self, units=tuple(units), cells=self.cells if cells is None else cells)
        vars(collation).update(
            sigla=self.sigla, column_by_siglum=self.column_by_siglum, row_by_key=self.row_by_key
        )
        return collation


def deduplicate_names(names: Sequence[str]) -> list[str]:
    """Make repeated names unique by appending an ordinal: "3-3", "3-3~2"."""
    used_names = set(names)
    ordinals: dict[str, int] = {}
    unique_names = []
    for name in names:
        if name not in ordinals:
            ordinals[name] = 1
            unique_names.append(name)
            continue
        candidate = name
        while candidate in used_names:
            ordinals[name] += 1
            candidate = f"{name}~{ordinals[name]}"
        used_names.add(candidate)
        unique_names.append(candidate)
    return unique_names
