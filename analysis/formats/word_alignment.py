"""Converts word alignments from XML into collations, with the same rules as alignment tables."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from analysis.core.progress import ignore_progress
from analysis.formats.alignment import build_listed_witnesses, collate_grid
from analysis.formats.grid import Grid, Vocabulary
from analysis.formats.notation import Notation
from analysis.formats.report import Report
from analysis.model.collation import Collation, MissingReason, Unit


def collate_words(
    sigla: Sequence[str], columns: Sequence[Sequence[str]], units: Sequence[Unit], report: Report
) -> Collation:
    """Build a collation from `columns`, which has one sequence per siglum, with one text per unit."""
    vocabulary = Vocabulary()
    ids = np.array([list(map(vocabulary.__getitem__, column)) for column in columns], dtype=np.int32).T
    grid = Grid(ids, vocabulary.texts, np.arange(len(units)) + 1, np.arange(len(sigla)) + 1)
    collation = collate_grid(
        grid,
        build_listed_witnesses(sigla, sigla),
        units,
        Notation(uses_state_codes=False),
        report,
        ignore_progress,
    )
    cells = collation.cells.copy()
    for column, witness in enumerate(collation.witnesses):
        # A layer is cited only where it differs from the main text.
        if witness.layer and (main_column := collation.column_by_siglum.get(witness.manuscript)) is not None:
            cells[cells[:, column] == cells[:, main_column], column] = MissingReason.NOT_CITED
    return replace(collation, cells=cells)
