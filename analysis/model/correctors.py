"""Applies a hand policy, which selects the state of each corrected manuscript."""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from analysis.model.collation import Cells, Collation, MissingReason, Witness
from analysis.model.hands import AFTER_CORRECTION, BEFORE_CORRECTION
from analysis.model.selection import HandPolicy
from analysis.model.sigla import get_siglum_sort_key

_CORRECTOR_PATTERN = re.compile(
    rf"(?:corr\.?|{re.escape(AFTER_CORRECTION)}|c)(\d*[a-e]?)(\*?)([′']*)", re.IGNORECASE
)


def get_manuscript_siglum(witness: Witness) -> str:
    return witness.manuscript or witness.siglum


def apply_hand_policy(
    collation: Collation, policy: HandPolicy, explicit_sigla: Collection[str] = ()
) -> Collation:
    """Return a collation with the witnesses of `policy` and the hands in `explicit_sigla`, none a layer."""
    hand_columns_by_main = defaultdict(list)
    for column, witness in enumerate(collation.witnesses):
        if witness.hand and witness.manuscript in collation.column_by_siglum:
            hand_columns_by_main[collation.column_by_siglum[witness.manuscript]].append(column)
    if not hand_columns_by_main and not any(witness.layer for witness in collation.witnesses):
        return collation
    cells = collation.cells.copy()
    for main_column, columns in hand_columns_by_main.items():
        _resolve_hands(collation, cells, main_column, columns, policy, explicit_sigla)
    hand_columns = {column for columns in hand_columns_by_main.values() for column in columns}
    selected_columns = [
        column
        for column, witness in enumerate(collation.witnesses)
        if policy == "separate"
        or witness.siglum in explicit_sigla
        or (not witness.layer and (policy == "listed" or column not in hand_columns))
    ]
    witnesses = tuple(collation.witnesses[column]._replace(layer=False) for column in selected_columns)
    return replace(collation, witnesses=witnesses, cells=cells.take(selected_columns, axis=1))


def _resolve_hands(
    collation: Collation,
    cells: Cells,
    main_column: int,
    columns: list[int],
    policy: HandPolicy,
    explicit_sigla: Collection[str],
) -> None:
    """Write one manuscript's main text (`main_column`) and other hands (`columns`) into `cells`."""
    first_hand_cells = corrected_cells = collation.cells[:, main_column]
    for column in sorted(columns, key=lambda column: _get_hand_sort_key(collation.witnesses[column].hand)):
        witness, hand_cells = collation.witnesses[column], collation.cells[:, column]
        if _CORRECTOR_PATTERN.fullmatch(witness.hand):
            filled_cells = corrected_cells = _overlay_cells(hand_cells, corrected_cells)
        else:
            # Marginal, alternative and commentary readings supplement the text and do not correct it.
            filled_cells = _overlay_cells(hand_cells, first_hand_cells)
        if witness.layer or policy != "listed":
            cells[:, column] = filled_cells
        is_self_correction = policy == "listed" and witness.layer and witness.hand.upper() == "C*"
        is_before_correction = policy == "first" and witness.hand == BEFORE_CORRECTION
        if (is_self_correction or is_before_correction) and witness.siglum not in explicit_sigla:
            cells[:, main_column] = filled_cells
    if policy == "corrected":
        cells[:, main_column] = corrected_cells


def _overlay_cells(hand_cells: Cells, base_cells: Cells) -> Cells:
    return np.where(
        (hand_cells == MissingReason.NOT_CITED) | (hand_cells == MissingReason.LACUNA), base_cells, hand_cells
    )


def _get_hand_sort_key(hand: str) -> tuple[tuple[str | int, ...], bool, str]:
    """Return a key that sorts C* first, then C, C1, C2, C2a and so on."""
    match = _CORRECTOR_PATTERN.fullmatch(hand)
    number, asterisk, primes = match.groups() if match else ("", "", "")
    return get_siglum_sort_key(number)[1], not asterisk, primes
