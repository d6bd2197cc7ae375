"""Fit of each unit to a tree: the consistency, retention and rescaled consistency indices (Farris 1989)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from analysis.core.table import Table
from analysis.model.matrix import Matrix
from analysis.trees.parsimony.characters import build_characters
from analysis.trees.reconstruction import count_steps
from analysis.trees.tree import Tree


class UnitFit(NamedTuple):
    key: str
    name: str
    weight: float
    # Changes on this tree, on the best possible tree for the unit, and on a star tree.
    steps: int
    min_steps: int
    max_steps: int

    @property
    def extra_steps(self) -> int:
        return self.steps - self.min_steps

    @property
    def ci(self) -> float | None:
        return self.min_steps / self.steps if self.steps else None

    @property
    def ri(self) -> float | None:
        return (
            (self.max_steps - self.steps) / (self.max_steps - self.min_steps)
            if self.max_steps > self.min_steps
            else None
        )

    @property
    def rc(self) -> float | None:
        return None if self.ci is None or self.ri is None else self.ci * self.ri


def compute_unit_fits(tree: Tree, matrix: Matrix) -> list[UnitFit]:
    """Return the fit of each unit of `matrix`, considering only the witnesses in `tree`."""
    tree_labels = set(tree.labels)
    characters = build_characters(matrix)[0].select_witnesses(
        np.array([siglum in tree_labels for siglum in matrix.sigla])
    )
    columns = matrix.weights, count_steps(tree, matrix), characters.min_steps, characters.max_steps
    rows = zip(matrix.units, *(column.tolist() for column in columns), strict=True)
    return [UnitFit(unit.key, unit.name, *values) for unit, *values in rows]


def build_fit_table(fits: Sequence[UnitFit]) -> Table:
    header = ("unit", "weight", "changes", "fewest", "most", "extra", "ci", "ri", "rc")
    rows = [
        (
            fit.name,
            fit.weight,
            fit.steps,
            fit.min_steps,
            fit.max_steps,
            fit.extra_steps,
            fit.ci,
            fit.ri,
            fit.rc,
        )
        for fit in fits
    ]
    return Table(header, rows)
