"""Concatenates collations of successive passages, matching witnesses by siglum."""

from collections.abc import Sequence

import numpy as np

from analysis.core.limits import check_dimensions
from analysis.model.collation import Collation, MissingReason, Witness, deduplicate_names


def merge_collations(parts: Sequence[Collation]) -> Collation:
    """Concatenate the units of `parts`. A witness is `NOT_CITED` in each part that lacks it."""
    if len(parts) == 1:
        return parts[0]
    witnesses: dict[str, Witness] = {}
    for part in parts:
        for witness in part.witnesses:
            existing_witness = witnesses.setdefault(witness.siglum, witness)
            if existing_witness != witness:
                witnesses[witness.siglum] = _merge_witnesses(existing_witness, witness)
    units = [unit for part in parts for unit in part.units]
    check_dimensions(len(witnesses), len(units))
    column_by_siglum = {siglum: column for column, siglum in enumerate(witnesses)}
    cells = np.full((len(units), len(witnesses)), MissingReason.NOT_CITED, dtype=np.int16)
    start = 0
    for part in parts:
        cells[start : start + len(part.units), [column_by_siglum[siglum] for siglum in part.sigla]] = (
            part.cells
        )
        start += len(part.units)
    keys = deduplicate_names([unit.key for unit in units])
    titles = {part.title for part in parts}
    return Collation(
        tuple(witnesses.values()),
        tuple(unit._replace(key=key) for unit, key in zip(units, keys, strict=True)),
        cells,
        title=titles.pop() if len(titles) == 1 else "",
        kind=parts[0].kind,
        simulated=any(part.simulated for part in parts),
    )


def _merge_witnesses(first: Witness, second: Witness) -> Witness:
    # A file that cites 03C but not 03 does not identify 03C as a hand.
    hands = [witness for witness in (first, second) if witness.hand] or [first, second]
    return first._replace(
        manuscript=hands[0].manuscript,
        hand=hands[0].hand,
        layer=all(witness.layer for witness in hands),
        declared=first.declared or second.declared,
        not_before=second.not_before if first.not_before is None else first.not_before,
        not_after=second.not_after if first.not_after is None else first.not_after,
        note=first.note or second.note,
    )
