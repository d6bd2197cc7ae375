"""Small traditions whose genealogy can be computed manually."""

from dataclasses import replace
from itertools import pairwise

from analysis.model.collation import Arc, LocalStemma
from tests.builders import build_collation

# B and C descend from A. M has the innovations of both, and some of its own. F is a fragment.
CONTAMINATED_ROWS = {"A": "aaaaaaaa", "B": "bbbaaaaa", "C": "aaabbbaa", "M": "cbbcbbba", "F": "???????a"}
# Each pair shares one passage: X is prior to Y, Y to Z, and Z to X.
CYCLIC_ROWS = {"X": "a?b", "Y": "ba?", "Z": "?ba"}


def build_assessed_collation(rows):
    """At every unit, each reading is the source of the next in the alphabet."""
    collation, units = build_collation(rows), []
    for unit in collation.units:
        labels = tuple(reading.label for reading in unit.readings)
        units.append(
            unit._replace(stemma=LocalStemma(labels, tuple(Arc(*arc) for arc in pairwise(labels)), "a"))
        )
    return replace(collation, units=tuple(units))
