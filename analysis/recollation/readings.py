"""Matches the readings of a passage between two collations, regardless of their labels."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from difflib import SequenceMatcher
from typing import NamedTuple

from analysis.coherence.editing import Passage, is_split
from analysis.model.collation import MissingReason, Reading, Unit

# Two wordings with the same witnesses and at least this similarity count as one respelt reading.
_MIN_RESPELLING_SIMILARITY = 0.6


class ReadingMatch(NamedTuple):
    # From old label to new.
    labels: dict[str, str]
    # Old labels whose match an editor should confirm.
    uncertain_labels: list[str]


def map_split_parents(unit: Unit) -> dict[str, str]:
    """For each split reading, the reading that it was split from."""
    unsplit_labels = {reading.label for reading in unit.readings if not is_split(reading)}
    return {
        reading.label: str(reading.parent)
        for reading in unit.readings
        if is_split(reading) and reading.parent in unsplit_labels
    }


def relabel_references(reading: Reading, labels: Mapping[str, str]) -> Reading:
    """Return `reading` with its parent and candidates renamed by `labels`."""
    return reading._replace(
        parent=reading.parent and labels.get(reading.parent, reading.parent),
        candidates=tuple(dict.fromkeys(labels.get(candidate, candidate) for candidate in reading.candidates)),
    )


def rebuild_passage(
    passage: Passage, readings: Iterable[Reading], new_value_by_siglum: Mapping[str, str | MissingReason]
) -> Passage:
    """Return `passage` with `readings`. `new_value_by_siglum` has the value of each changed witness."""
    unit = passage.unit._replace(readings=tuple(readings))
    index_by_label = {reading.label: index for index, reading in enumerate(unit.readings)}
    values = (new_value_by_siglum.get(siglum, value) for siglum, value in get_witness_values(passage).items())
    cells = tuple(index_by_label[value] if isinstance(value, str) else int(value) for value in values)
    return Passage(unit, passage.sigla, cells)


def get_witness_values(passage: Passage) -> dict[str, str | MissingReason]:
    """Map each siglum to its reading's label, or to the reason why it has no reading."""
    # Reasons are negative, so they index from the end.
    values: list[str | MissingReason] = [
        *(reading.label for reading in passage.unit.readings),
        *sorted(MissingReason),
    ]
    return dict(zip(passage.sigla, map(values.__getitem__, passage.cells), strict=True))


def strip_assessment(passage: Passage) -> Passage:
    """Return only the evidence: remove the local stemma and join every split to its parent."""
    passage = passage._replace(unit=passage.unit._replace(stemma=None))
    if not (parent_by_split := map_split_parents(passage.unit)):
        return passage
    readings = [
        relabel_references(reading, parent_by_split)
        for reading in passage.unit.readings
        if reading.label not in parent_by_split
    ]
    new_value_by_siglum = {
        siglum: parent_by_split[label]
        for label in parent_by_split
        for siglum in passage.list_witnesses(label)
    }
    return rebuild_passage(passage, readings, new_value_by_siglum)


def match_unique_keys[Item](
    old_items: Iterable[Item], new_items: Iterable[Item], *key_functions: Callable[[Item], Hashable]
) -> list[tuple[Item, Item]]:
    """Return the (old, new) pairs of items whose key occurs exactly once on each side.

    `key_functions` is one function for both sides, or one for each. Items with the key None are skipped.
    """
    groups: dict[Hashable, tuple[list[Item], list[Item]]] = defaultdict(lambda: ([], []))
    for side, items in enumerate((old_items, new_items)):
        for item in items:
            groups[key_functions[side % len(key_functions)](item)][side].append(item)
    groups.pop(None, None)
    return [
        (old_group[0], new_group[0])
        for old_group, new_group in groups.values()
        if len(old_group) == len(new_group) == 1
    ]


def match_readings(old_passage: Passage, new_passage: Passage) -> ReadingMatch:
    """Match by wording, then by witnesses, then by label. Apply `strip_assessment` to both passages first."""
    old_readings, new_readings = (
        {reading.label: reading for reading in passage.unit.readings}
        for passage in (old_passage, new_passage)
    )
    if old_passage.unit.readings == new_passage.unit.readings and (old_passage.sigla, old_passage.cells) == (
        new_passage.sigla,
        new_passage.cells,
    ):
        return ReadingMatch({label: label for label in old_readings}, [])
    labels: dict[str, str] = {}

    def match_by_key(*key_functions: Callable[[Reading], Hashable]) -> list[str]:
        matched_labels = set(labels.values())
        unmatched_readings = (
            [reading for reading in old_readings.values() if reading.label not in labels],
            [reading for reading in new_readings.values() if reading.label not in matched_labels],
        )
        matches = {
            old_reading.label: new_reading.label
            for old_reading, new_reading in match_unique_keys(*unmatched_readings, *key_functions)
        }
        labels.update(matches)
        return list(matches)

    match_by_key(
        lambda reading: None if reading.text is None or reading.candidates else (reading.text, reading.types)
    )
    if len(labels) == len(old_readings):
        return ReadingMatch(labels, [])
    match_by_key(lambda reading: None if reading.candidates else reading.text)
    uncertain_labels = []
    for old_label, new_label, is_exact in _match_by_witnesses(old_passage, new_passage):
        old_reading, new_reading = old_readings[old_label], new_readings[new_label]
        if (
            old_label in labels
            or new_label in labels.values()
            or old_reading.candidates
            or new_reading.candidates
        ):
            continue
        if old_reading.text is None or new_reading.text is None or old_reading.text == new_reading.text:
            labels[old_label] = new_label
            uncertain_labels += [old_label] * (old_label != new_label and not is_exact)
        elif SequenceMatcher(None, old_reading.text, new_reading.text).ratio() >= _MIN_RESPELLING_SIMILARITY:
            labels[old_label] = new_label
            uncertain_labels.append(old_label)
    is_relettered = any(old_label != new_label for old_label, new_label in labels.items())
    label_matches = match_by_key(
        lambda reading: None if reading.candidates else (reading.label, reading.text)
    )
    uncertain_labels += [
        label for label in label_matches if is_relettered or old_passage.list_witnesses(label)
    ]
    match_by_key(
        lambda reading: frozenset(map(labels.get, reading.candidates)) or None,
        lambda reading: frozenset(reading.candidates) or None,
    )
    match_by_key(lambda reading: (reading.label, reading.text) if reading.candidates else None)
    return ReadingMatch(labels, uncertain_labels)


def _match_by_witnesses(old_passage: Passage, new_passage: Passage) -> list[tuple[str, str, bool]]:
    """Return (old label, new label, whether all are shared) for readings that share most witnesses."""
    old_values = get_witness_values(old_passage)
    overlaps = [
        (old_label, new_label, count)
        for (old_label, new_label), count in Counter(
            zip(old_values.values(), map(get_witness_values(new_passage).get, old_values), strict=True)
        ).items()
        if isinstance(old_label, str) and isinstance(new_label, str)
    ]
    old_counts: Counter[str] = Counter()
    new_counts: Counter[str] = Counter()
    for old_label, new_label, count in overlaps:
        old_counts[old_label] += count
        new_counts[new_label] += count
    return [
        (old_label, new_label, count == max_count)
        for old_label, new_label, count in overlaps
        if 2 * count > (max_count := max(old_counts[old_label], new_counts[new_label]))
    ]
