"""Small collations for tests."""

import numpy as np

from analysis.model.collation import Collation, MissingReason, Reading, Unit, Witness


def build_collation(rows, weights=None):
    """Build from {siglum: cells}. A cell is a reading's label, "?" for a lacuna, or "a/b" if ambiguous."""
    units, cells = [], []
    for index, column in enumerate(zip(*rows.values(), strict=True)):
        definite_labels = sorted({label for cell in column for label in cell.split("/")} - {"?"})
        ambiguous_labels = sorted({cell for cell in column if "/" in cell})
        readings = [Reading(label) for label in definite_labels]
        readings += [
            Reading(cell, types=("ambiguous",), candidates=tuple(cell.split("/")))
            for cell in ambiguous_labels
        ]
        name = f"u{index + 1}"
        units.append(Unit(name, name, tuple(readings), weight=weights[index] if weights else 1.0))
        cells.append(
            [
                MissingReason.LACUNA if cell == "?" else (definite_labels + ambiguous_labels).index(cell)
                for cell in column
            ]
        )
    return Collation(tuple(map(Witness, rows)), tuple(units), np.array(cells, dtype=np.int16))
