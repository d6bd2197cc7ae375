"""Generates the true stemma of a simulation: exemplars, contamination and loss."""

from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from analysis.simulate.settings import Simulation

# A is omitted, because it denotes the initial text in the genealogical method.
_EXTANT_SIGLUM_ALPHABET = "BCDEFGHIJKLMNOPQRSTUVWXYZ"
_LOST_SIGLUM_ALPHABET = "αβγδεζηθικλμνξπρστυφχψ"
_ARCHETYPE_SIGLUM = "ω"
_FIRST_YEAR, _LAST_YEAR = 800, 1500


class Manuscript(NamedTuple):
    siglum: str
    # None for the archetype.
    exemplar: str | None
    # Sources of contamination, in addition to the exemplar.
    sources: tuple[str, ...]
    lost: bool
    year: int


def generate_stemma(settings: Simulation, rng: np.random.Generator) -> tuple[Manuscript, ...]:
    """Return the extant manuscripts and their ancestors, oldest first. Extinct branches are omitted."""
    manuscript_count = round(settings.witnesses / (1 - settings.loss))
    parents: list[list[int]] = [[]]
    for index in range(1, manuscript_count):
        # Recent manuscripts are slightly more likely to be chosen as the exemplar.
        exemplar = int(index * rng.random() ** 0.8)
        parents.append([exemplar])
        if index > 1 and rng.random() < settings.contamination:
            parents[index].append((exemplar + int(rng.integers(1, index))) % index)
    survival_weights = np.arange(manuscript_count) + 1e-9
    extant_indices = rng.choice(
        manuscript_count, settings.witnesses, replace=False, p=survival_weights / survival_weights.sum()
    )
    # Assign sigla at random, so that they reveal nothing about the stemma.
    siglum_by_index = dict(
        zip(rng.permutation(extant_indices).tolist(), _generate_sigla(_EXTANT_SIGLUM_ALPHABET), strict=False)
    )
    retained_indices = set(siglum_by_index)
    for index in reversed(range(manuscript_count)):
        if index in retained_indices:
            retained_indices.update(parents[index])
    lost_indices = retained_indices - siglum_by_index.keys()
    siglum_by_index = (
        {0: _ARCHETYPE_SIGLUM}
        | dict(zip(sorted(lost_indices - {0}), _generate_sigla(_LOST_SIGLUM_ALPHABET), strict=False))
        | siglum_by_index
    )
    return tuple(
        Manuscript(
            siglum_by_index[index],
            siglum_by_index[parents[index][0]] if index else None,
            tuple(siglum_by_index[source] for source in parents[index][1:]),
            index in lost_indices,
            _FIRST_YEAR + (_LAST_YEAR - _FIRST_YEAR) * index // manuscript_count,
        )
        for index in sorted(retained_indices)
    )


def _generate_sigla(alphabet: Sequence[str]) -> Iterator[str]:
    yield from alphabet
    for number in count(1):
        # L2 and P6 would be taken for a lectionary and a papyrus.
        yield from (f"{letter}{number}" for letter in alphabet if letter not in "LP")
