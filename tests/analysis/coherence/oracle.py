"""Brute-force reference implementation of the Münster rules and substemmata, and random collations."""

from collections import Counter
from itertools import combinations

import numpy as np

from analysis.model.collation import Arc, Collation, LocalStemma, MissingReason, Reading, Unit, Witness


def generate_unit(rng, key):
    """Return a unit with random splits, subreadings, ambiguities, sources and an unattested node."""
    letters = list("abcde"[: rng.randint(1, 5)])
    readings = [Reading(letter) for letter in letters]
    readings += [Reading(f"{x}2", types=("split",), parent=x) for x in letters if rng.random() < 0.2]
    nodes = [reading.label for reading in readings] + ["lost"] * (rng.random() < 0.2)
    rng.shuffle(nodes)
    arcs = [
        Arc(source, target, rng.choice([None, None, 0.5, 2]))
        for index, target in enumerate(nodes)
        for source in rng.sample(nodes[:index], min(index, rng.choice([0, 1, 1, 1, 1, 2])))
    ]
    subreadings = [Reading(f"{x}o", types=("orthographic",), parent=x) for x in letters if rng.random() < 0.3]
    readings += subreadings
    arcs += [Arc(reading.parent, reading.label) for reading in subreadings]
    if len(readings) > 1 and rng.random() < 0.4:
        candidates = tuple(reading.label for reading in rng.sample(readings, 2))
        readings.append(Reading("zw", types=("ambiguous",), candidates=candidates))
        arcs += [Arc(candidate, "zw") for candidate in candidates]
    labels = tuple(dict.fromkeys(nodes + [reading.label for reading in readings]))
    stemma = LocalStemma(labels, tuple(arcs), nodes[0], rng.choice([None, 1, 3]))
    return Unit(key, key, tuple(readings), stemma=stemma if rng.random() < 0.85 else None)


def generate_cells(rng, unit, witness_count):
    return [
        rng.choice([MissingReason.LACUNA, 0, 0, *range(len(unit.readings))]) for _ in range(witness_count)
    ]


def generate_collation(rng, witness_count=7, unit_count=20):
    generated_units = tuple(generate_unit(rng, f"u{row}") for row in range(unit_count))
    cells = np.array([generate_cells(rng, unit, witness_count) for unit in generated_units], dtype=np.int16)
    return Collation(tuple(Witness(f"W{column}") for column in range(witness_count)), generated_units, cells)


def _resolve_reading(unit, label):
    """(letter, node), or None for a reading that counts as missing. In these collations, "a2" splits "a"."""
    reading = next(reading for reading in unit.readings if reading.label == label)
    if not reading.candidates:
        return label[0], label.rstrip("o")
    options = {_resolve_reading(unit, candidate) for candidate in reading.candidates}
    if len({letter for letter, _ in options}) > 1:
        return None
    letter, node = options.pop()
    return letter, letter if options else node


def _find_sources(unit, node, any_path):
    direct_sources = {arc.source for arc in unit.stemma.arcs if arc.target == node}
    return (
        direct_sources.union(*(_find_sources(unit, source, True) for source in direct_sources))
        if any_path
        else direct_sources
    )


def classify_relation(collation, row, x, y, any_path=False):
    """Return the relation of x's reading to y's, or None if either is missing."""
    unit, cells = collation.units[row], collation.cells[row, [x, y]]
    pair = [_resolve_reading(unit, unit.readings[cell].label) if cell >= 0 else None for cell in cells]
    if None in pair:
        return None
    (letter, node), (other_letter, other_node) = pair
    if letter == other_letter:
        return "agree"
    if unit.stemma is None:
        return "unclear"
    if node in _find_sources(unit, other_node, any_path):
        return "prior"
    if other_node in _find_sources(unit, node, any_path):
        return "posterior"
    unknown_source_flags = [
        node_label != unit.stemma.initial and not _find_sources(unit, node_label, False)
        for node_label in (node, other_node)
    ]
    return "unclear" if any(unknown_source_flags) else "norel"


def count_relations(collation, x, y, any_path=False):
    relation_counts = Counter(
        classify_relation(collation, row, x, y, any_path) for row in range(len(collation.units))
    )
    del relation_counts[None]
    relation_counts["shared"] = relation_counts.total()
    return relation_counts


def rank_ancestors(collation, x):
    pairs = {y: count_relations(collation, x, y) for y in range(len(collation.sigla))}
    ancestors = [
        y
        for y, pair_counts in pairs.items()
        if pair_counts["posterior"] > pair_counts["prior"] and pair_counts["shared"] > pairs[x]["shared"] / 2
    ]
    return sorted(ancestors, key=lambda y: (-pairs[y]["agree"] / pairs[y]["shared"], -pairs[y]["shared"]))


def find_best_substemma(collation, x):
    """Return the counts (ancestors, agreements, unexplained units), by trying every combination."""
    rows = [
        row
        for row, unit in enumerate(collation.units)
        if unit.stemma and classify_relation(collation, row, x, x)
    ]
    pairs = {y: count_relations(collation, x, y) for y in range(len(collation.sigla))}
    candidates = [y for y, pair_counts in pairs.items() if pair_counts["posterior"] > pair_counts["prior"]]

    def count_explained(ancestors, relations=("agree", "posterior")):
        return sum(
            any(classify_relation(collation, row, x, y, True) in relations for y in ancestors) for row in rows
        )

    max_explained = count_explained(candidates)
    for size in range(len(candidates) + 1):
        if covers := [
            subset for subset in combinations(candidates, size) if count_explained(subset) == max_explained
        ]:
            return (
                size,
                max(count_explained(subset, ["agree"]) for subset in covers),
                len(rows) - max_explained if candidates else 0,
            )
