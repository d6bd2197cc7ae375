"""Matches units between two collations. Names may be row numbers, so content takes precedence."""

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import product
from typing import NamedTuple

from analysis.model.collation import Collation, deduplicate_names
from analysis.recollation.readings import map_split_parents, match_unique_keys

# Beyond this many pairs, a run of changed units is compared only row by row.
_MAX_COMPARISONS = 40_000
# Beyond this many units, very common patterns do not start an alignment, which would take quadratic time.
_AUTOJUNK_THRESHOLD = 3_000
_MAX_LOOKAHEAD_BLOCKS = 50


class _UnitSignature(NamedTuple):
    wordings: frozenset[str]
    # For each witness of both collations, its reading, numbered in order of appearance.
    pattern: tuple[int, ...]


def _compute_signatures(collation: Collation, sigla: Sequence[str]) -> list[_UnitSignature]:
    signatures = []
    columns = [collation.column_by_siglum[siglum] for siglum in sigla]
    for unit, cells in zip(collation.units, collation.cells[:, columns].tolist(), strict=True):
        parent_by_split = map_split_parents(unit)
        code_by_label: dict[str, int] = {}
        code_by_cell = {}
        for cell in dict.fromkeys(cells):
            label = unit.readings[cell].label if cell >= 0 else ""
            code_by_cell[cell] = (
                -1
                if cell < 0
                else code_by_label.setdefault(parent_by_split.get(label, label), len(code_by_label))
            )
        wordings = frozenset(reading.text for reading in unit.readings if reading.text)
        signatures.append(_UnitSignature(wordings, tuple(map(code_by_cell.__getitem__, cells))))
    return signatures


def _find_minority_columns(signature: _UnitSignature) -> frozenset[int]:
    majority = max(
        Counter(signature.pattern).items(), key=lambda item: (item[0] >= 0, item[1]), default=(0, 0)
    )
    return frozenset(column for column, code in enumerate(signature.pattern) if code not in (majority[0], -1))


def _compute_dice_coefficient(first: frozenset[Hashable], second: frozenset[Hashable]) -> float:
    return 2 * len(first & second) / (len(first) + len(second)) if first or second else 0.0


def match_units(old_collation: Collation, new_collation: Collation) -> dict[int, int]:
    """Map the row of each matched unit in `new_collation` to its row in `old_collation`."""
    sigla = [siglum for siglum in old_collation.sigla if siglum in new_collation.column_by_siglum]
    old_signatures, new_signatures = (
        _compute_signatures(old_collation, sigla),
        _compute_signatures(new_collation, sigla),
    )
    pairs: dict[int, int] = {}

    def list_unmatched_rows() -> tuple[list[int], list[int]]:
        matched_old_rows = set(pairs.values())
        return (
            [row for row in range(len(old_signatures)) if row not in matched_old_rows],
            [row for row in range(len(new_signatures)) if row not in pairs],
        )

    def match_by_key(get_key: Callable[[Collation, _UnitSignature, int], Hashable]) -> None:
        key_functions = (
            lambda row: get_key(old_collation, old_signatures[row], row),
            lambda row: get_key(new_collation, new_signatures[row], row),
        )
        pairs.update(
            (new_row, old_row)
            for old_row, new_row in match_unique_keys(*list_unmatched_rows(), *key_functions)
        )

    has_stable_names = _has_stable_names(old_collation, new_collation, old_signatures, new_signatures)
    if has_stable_names:
        match_by_key(lambda collation, signature, row: (collation.units[row].name, signature))
        match_by_key(lambda collation, signature, row: collation.units[row].name)
    old_rows, new_rows = list_unmatched_rows()
    id_by_signature: dict[_UnitSignature, int] = {}
    old_ids, new_ids = (
        [id_by_signature.setdefault(signatures[row], len(id_by_signature)) for row in rows]
        for signatures, rows in ((old_signatures, old_rows), (new_signatures, new_rows))
    )
    gaps, old_start, new_start = [], 0, 0
    for old_row, new_row in _align_sequences(old_ids, new_ids):
        pairs[new_rows[new_row]] = old_rows[old_row]
        gaps.append((old_rows[old_start:old_row], new_rows[new_start:new_row]))
        old_start, new_start = old_row + 1, new_row + 1
    gaps.append((old_rows[old_start:], new_rows[new_start:]))
    match_by_key(lambda collation, signature, row: signature if signature.wordings else None)
    matched_old_rows = set(pairs.values())
    for removed_rows, added_rows in gaps:
        old_candidates = {row: old_signatures[row] for row in removed_rows if row not in matched_old_rows}
        pairs.update(
            _match_by_similarity(
                old_candidates, {row: new_signatures[row] for row in added_rows if row not in pairs}
            )
        )
    # A unit without wordings counts as moved only if its pattern is unique.
    counts = Counter([*old_signatures, *new_signatures])
    match_by_key(lambda collation, signature, row: signature if counts[signature] == 2 else None)
    match_by_key(lambda collation, signature, row: signature.wordings or None)
    if has_stable_names:
        match_by_key(lambda collation, signature, row: collation.units[row].key)
    return pairs


def _has_stable_names(
    old_collation: Collation,
    new_collation: Collation,
    old_signatures: list[_UnitSignature],
    new_signatures: list[_UnitSignature],
) -> bool:
    """False if the names are row numbers, or if a uniquely matched unit's name has moved to another unit."""
    if all(unit.name == str(row + 1) for row, unit in enumerate(new_collation.units)):
        return False
    old_names, new_names = (
        {unit.name for unit in collation.units} for collation in (old_collation, new_collation)
    )
    unique_matches = match_unique_keys(
        range(len(old_signatures)),
        range(len(new_signatures)),
        old_signatures.__getitem__,
        new_signatures.__getitem__,
    )
    names = (
        (old_collation.units[old_row].name, new_collation.units[new_row].name)
        for old_row, new_row in unique_matches
    )
    return not any(
        old_name != new_name and (old_name in new_names or new_name in old_names)
        for old_name, new_name in names
    )


def _align_sequences(old_ids: list[int], new_ids: list[int]) -> list[tuple[int, int]]:
    """Return the index pairs of aligned equal items, in order, avoiding needless shifts of repeated items."""
    matching_blocks = SequenceMatcher(
        None, old_ids, new_ids, autojunk=len(new_ids) > _AUTOJUNK_THRESHOLD
    ).get_matching_blocks()
    blocks, index = [(0, 0, 0), *matching_blocks], 0
    pairs: list[tuple[int, int]] = []
    while index < len(blocks):
        a, b, size = blocks[index]
        pairs += [(a + step, b + step) for step in range(size)]
        index += 1
        lookahead_indices = range(index, min(index + _MAX_LOOKAHEAD_BLOCKS, len(blocks)))
        if resume_index := next(
            (
                block_index
                for block_index in lookahead_indices
                if blocks[block_index][1] - blocks[block_index][0] == b - a
            ),
            None,
        ):
            diagonal_pairs = [
                (i, i + b - a)
                for i in range(a + size, blocks[resume_index][0])
                if old_ids[i] == new_ids[i + b - a]
            ]
            if len(diagonal_pairs) >= sum(block[2] for block in blocks[index:resume_index]):
                pairs += diagonal_pairs
                index = resume_index
    return pairs


def _match_by_similarity(
    old_signatures: dict[int, _UnitSignature], new_signatures: dict[int, _UnitSignature]
) -> dict[int, int]:
    """Map new rows to similar old rows, within one gap between unchanged units."""
    if not old_signatures or not new_signatures:
        return {}
    old_minorities, new_minorities = (
        {row: _find_minority_columns(signature) for row, signature in signatures.items()}
        for signatures in (old_signatures, new_signatures)
    )
    is_short = len(old_signatures) * len(new_signatures) <= _MAX_COMPARISONS
    candidates = []
    for old_row, new_row in (
        product(old_signatures, new_signatures)
        if is_short
        else zip(old_signatures, new_signatures, strict=False)
    ):
        witness_similarity = _compute_dice_coefficient(old_minorities[old_row], new_minorities[new_row])
        has_wordings = old_signatures[old_row].wordings and new_signatures[new_row].wordings
        similarity = (
            _compute_dice_coefficient(old_signatures[old_row].wordings, new_signatures[new_row].wordings)
            if has_wordings
            else witness_similarity
        )
        if similarity >= 0.5 or (similarity and witness_similarity >= 0.5):
            candidates.append((-similarity - witness_similarity, old_row, new_row))
    pairs: dict[int, int] = {}
    matched_old_rows = set()
    for _, old_row, new_row in sorted(candidates):
        if old_row not in matched_old_rows and new_row not in pairs:
            pairs[new_row] = old_row
            matched_old_rows.add(old_row)
    return pairs


def inherit_unit_keys(
    old_collation: Collation, new_collation: Collation, reserved_keys: Collection[str] = ()
) -> Collation:
    """Return `new_collation` with the keys of the matching units in `old_collation`.

    Unmatched units get keys that are in neither `old_collation` nor `reserved_keys`.
    """
    pairs = match_units(old_collation, new_collation)
    used_keys = list({*reserved_keys, *old_collation.row_by_key})
    added_keys = [unit.key for row, unit in enumerate(new_collation.units) if row not in pairs]
    new_keys = iter(deduplicate_names([*used_keys, *added_keys])[len(used_keys) :])
    units = (
        unit._replace(key=old_collation.units[pairs[row]].key if row in pairs else next(new_keys))
        for row, unit in enumerate(new_collation.units)
    )
    return replace(new_collation, units=tuple(units))
