"""Searches units by wording or by agreement between witnesses."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from analysis.core.arrays import BoolArray
from analysis.core.spelling import normalize_spelling
from analysis.errors import InputError
from analysis.model.apparatus import find_witness_column
from analysis.model.collation import Collation
from analysis.model.correctors import get_manuscript_siglum
from analysis.model.matrix import Matrix, list_reading_types
from analysis.model.selection import Selection


def build_search_selection(collation: Collation, *, fold_subreadings: bool = False) -> Selection:
    """Return a selection that keeps every unit, witness and hand, optionally folding all subreadings."""
    fold_types = tuple(list_reading_types(collation)) if fold_subreadings else ()
    return Selection(hands="separate", min_extant=0, fold=fold_types)


def match_text(collation: Collation, query: str) -> BoolArray:
    """Return a [unit] mask: `query` occurs in a reading, lemma, name or note, ignoring spelling."""
    normalized_query = normalize_spelling(query)
    if not normalized_query:
        raise InputError("Search for letters or numbers: accents and punctuation are ignored.")
    return np.array([normalized_query in text for text in _build_search_texts(collation)], dtype=bool)


@lru_cache(maxsize=2)
def _build_search_texts(collation: Collation) -> list[str]:
    return [
        "\n".join(
            normalize_spelling(text)
            for text in (unit.name, unit.lemma, unit.note, *(reading.text for reading in unit.readings))
            if text
        )
        for unit in collation.units
    ]


def match_agreement(
    matrix: Matrix,
    agreeing_sigla: Sequence[str],
    opposing_sigla: Sequence[str] = (),
    *,
    exclusive: bool = False,
) -> BoolArray:
    """Find the units where some witnesses agree against others.

    Args:
        matrix: The matrix to search.
        agreeing_sigla: Witnesses that must all have the same unambiguous reading.
        opposing_sigla: Witnesses that must have another reading if extant. At least one must be extant.
        exclusive: Treat every other manuscript as opposing.

    Returns:
        A [unit] mask.
    """
    collation = matrix.collation
    if overlap := set(agreeing_sigla) & set(opposing_sigla):
        raise InputError(f"{min(overlap)} cannot agree against itself.")
    agreeing_columns = [find_witness_column(collation, siglum) for siglum in agreeing_sigla]
    opposing_columns = {find_witness_column(collation, siglum) for siglum in opposing_sigla}
    if exclusive:
        agreeing_manuscripts = {
            get_manuscript_siglum(collation.witnesses[column]) for column in agreeing_columns
        }
        opposing_columns |= {
            column
            for column, witness in enumerate(collation.witnesses)
            if get_manuscript_siglum(witness) not in agreeing_manuscripts
        }
    shared_states = matrix.states[:, agreeing_columns[:1]]
    mask = ((matrix.states[:, agreeing_columns] == shared_states) & (shared_states >= 0)).all(axis=1)
    if opposing_sigla or exclusive:
        opposing_states = matrix.states[:, sorted(opposing_columns)]
        mask &= (opposing_states != shared_states).all(axis=1) & (opposing_states >= 0).any(axis=1)
        for (row, column), states in matrix.candidates.items():
            if column in opposing_columns and mask[row] and shared_states[row, 0] in states:
                mask[row] = False
    return mask


def match_variable_units(matrix: Matrix) -> BoolArray:
    return (matrix.attestation > 0).sum(axis=1) > 1
