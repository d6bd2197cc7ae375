"""Simulates copying along a stemma, and collates the extant manuscripts."""

from dataclasses import dataclass
from random import Random

import numpy as np

from analysis.core.formatting import format_letter_label
from analysis.core.limits import check_dimensions
from analysis.model.collation import Arc, Cells, Collation, LocalStemma, MissingReason, Reading, Unit, Witness
from analysis.model.sigla import get_siglum_sort_key
from analysis.simulate.mutation import Phrase, format_phrase, load_phrases, mutate_phrase
from analysis.simulate.sample_text import TITLE
from analysis.simulate.settings import Simulation
from analysis.simulate.stemma import Manuscript, generate_stemma
from analysis.trees.tree import Tree

# Expected errors per unit over the whole stemma, unless `error_rate` is set.
_ERRORS_PER_UNIT = 2.8
_MAX_DEFAULT_ERROR_RATE = 0.3
# Shape of the gamma distribution of error rates across units.
_GAMMA_SHAPE = 8
_DAMAGE_PROBABILITY = 0.6
_DATE_RANGE_YEARS = 50


@dataclass(frozen=True, eq=False)
class SimulatedTradition:
    collation: Collation
    # The extant manuscripts and all their ancestors, each after its exemplar and sources.
    manuscripts: tuple[Manuscript, ...]

    def ancestors(self) -> dict[str, set[str]]:
        """Return the sigla of each manuscript's ancestors, by copying or by contamination."""
        ancestors: dict[str, set[str]] = {}
        for manuscript in self.manuscripts:
            parents = [manuscript.exemplar, *manuscript.sources] if manuscript.exemplar else []
            ancestors[manuscript.siglum] = set(parents).union(*(ancestors[parent] for parent in parents))
        return ancestors

    def to_tree(self) -> Tree:
        """Return the descent of the extant manuscripts by main exemplars. Lost nodes have no label."""
        required_sigla: set[str | None] = set()
        for manuscript in reversed(self.manuscripts):
            if not manuscript.lost or manuscript.siglum in required_sigla:
                required_sigla |= {manuscript.siglum, manuscript.exemplar}
        tree_manuscripts = [
            manuscript for manuscript in self.manuscripts if manuscript.siglum in required_sigla
        ]
        node_by_siglum = {manuscript.siglum: node for node, manuscript in enumerate(tree_manuscripts)}
        return Tree(
            tuple(
                node_by_siglum[manuscript.exemplar] if manuscript.exemplar else -1
                for manuscript in tree_manuscripts
            ),
            tuple(None if manuscript.lost else manuscript.siglum for manuscript in tree_manuscripts),
        )

    def stemma_newick(self) -> str:
        return self.to_tree().to_newick()

    def stemma_dot(self) -> str:
        """Format as DOT in Stemmaweb's convention: lost manuscripts are grey, contamination is dashed."""
        lines = ['digraph "True stemma of a simulated tradition" {']
        for manuscript in self.manuscripts:
            style = "class=hypothetical, color=grey, fontcolor=grey" if manuscript.lost else "class=extant"
            lines.append(f'  "{manuscript.siglum}" [{style}];')
        for manuscript in self.manuscripts[1:]:
            lines.append(f'  "{manuscript.exemplar}" -> "{manuscript.siglum}";')
            lines += [
                f'  "{source}" -> "{manuscript.siglum}" [style=dashed];' for source in manuscript.sources
            ]
        return "\n".join([*lines, "}\n"])


def simulate_example() -> SimulatedTradition:
    """Simulate the example tradition: the complete sample text in 25 manuscripts."""
    return simulate(Simulation(witnesses=25, units=len(load_phrases()), error_rate=0.085), seed=7)


def simulate(settings: Simulation, seed: int) -> SimulatedTradition:
    """Simulate a tradition. The same `settings` and `seed` give the same result."""
    check_dimensions(settings.witnesses, settings.units)
    rng = np.random.default_rng(abs(seed))
    manuscripts = generate_stemma(settings, rng)
    phrases = load_phrases()
    histories = [_UnitHistory(phrases[unit % len(phrases)][1]) for unit in range(settings.units)]
    texts = _copy_texts(manuscripts, histories, settings, rng)
    extant_manuscripts = sorted(
        (manuscript for manuscript in manuscripts if not manuscript.lost),
        key=lambda manuscript: get_siglum_sort_key(manuscript.siglum),
    )
    cells = np.stack([texts[manuscript.siglum] for manuscript in extant_manuscripts], axis=1)
    _add_lacunae(cells, settings.lacunae, rng)

    units = []
    chapter, verse = 0, 0
    for index, (history, row) in enumerate(zip(histories, cells, strict=True)):
        # If more units are requested than the sample text has, it repeats in further chapters.
        repetition, position = divmod(index, len(phrases))
        current_chapter = repetition * phrases[-1][0] + phrases[position][0]
        chapter, verse = current_chapter, verse + 1 if current_chapter == chapter else 1
        units.append(history.build_unit(row, f"{chapter}.{verse}", f"Chapter {chapter}"))
    collation = Collation(
        tuple(map(_build_witness, extant_manuscripts)),
        tuple(units),
        cells,
        title=f"{TITLE} (simulated)",
        simulated=True,
    )
    return SimulatedTradition(collation, manuscripts)


class _UnitHistory:
    """All readings that have arisen at one unit, as parallel lists. Each comes after its source."""

    def __init__(self, original_phrase: Phrase) -> None:
        self.phrases = [original_phrase]
        self.texts = [format_phrase(original_phrase)]
        self.sources = [-1]
        self.is_spelling = [False]

    def introduce_error(self, source: int, coincidence_rate: float, rng: Random) -> int:
        if rng.random() < coincidence_rate and source in self.sources:
            return rng.choice(
                [index for index, source_index in enumerate(self.sources) if source_index == source]
            )
        phrase, text, is_spelling = mutate_phrase(self.phrases[source], self.texts, rng)
        self.phrases.append(phrase)
        self.texts.append(text)
        self.sources.append(source)
        self.is_spelling.append(is_spelling)
        return len(self.texts) - 1

    def build_unit(self, row: Cells, name: str, section: str) -> Unit:
        """Build the unit from the original and surviving readings, and renumber `row` [witness] in place."""
        surviving_indices = {0, *row.tolist()} - {MissingReason.LACUNA}
        # An orthographic subreading follows its main reading, as teiphy expects.
        main_by_index: dict[int, int] = {}
        for index in sorted(surviving_indices):
            source = self.sources[index]
            main_by_index[index] = (
                source if self.is_spelling[index] and main_by_index.get(source) == source else index
            )
        order = sorted(surviving_indices, key=lambda index: (main_by_index[index], index))
        label_by_index: dict[int, str] = {}
        readings = []
        main_count = spelling_count = 0
        for index in order:
            if main_by_index[index] == index:
                readings.append(Reading(format_letter_label(main_count), self.texts[index]))
                main_count, spelling_count = main_count + 1, 0
            else:
                parent, spelling_count = label_by_index[main_by_index[index]], spelling_count + 1
                readings.append(
                    Reading(f"{parent}o{spelling_count}", self.texts[index], ("orthographic",), parent)
                )
            label_by_index[index] = readings[-1].label
        arcs = []
        for index in order[1:]:
            source = self.sources[index]
            while source not in surviving_indices:
                source = self.sources[source]
            arcs.append(Arc(label_by_index[source], label_by_index[index]))
        if order[-1] != len(order) - 1 or order != sorted(order):
            new_indices = np.zeros(len(self.texts), dtype=np.int16)
            new_indices[order] = range(len(order))
            row[row >= 0] = new_indices[row[row >= 0]]
        stemma = LocalStemma(tuple(label_by_index.values()), tuple(arcs), initial="a")
        return Unit(name, name, tuple(readings), self.texts[0], section, stemma=stemma)


def _copy_texts(
    manuscripts: tuple[Manuscript, ...],
    histories: list[_UnitHistory],
    settings: Simulation,
    rng: np.random.Generator,
) -> dict[str, Cells]:
    default_rate = min(_ERRORS_PER_UNIT / (len(manuscripts) - 1), _MAX_DEFAULT_ERROR_RATE)
    rate = default_rate if settings.error_rate is None else settings.error_rate
    error_probabilities = rate * rng.gamma(_GAMMA_SHAPE, 1 / _GAMMA_SHAPE, settings.units)
    # Single draws from the standard library cost a tenth of numpy's.
    scalar_rng = Random(int(rng.integers(2**63)))
    texts = {}
    for manuscript in manuscripts:
        if manuscript.exemplar is None:
            texts[manuscript.siglum] = np.zeros(settings.units, dtype=np.int16)
            continue
        text = texts[manuscript.siglum] = texts[manuscript.exemplar].copy()
        for source in manuscript.sources:
            np.copyto(text, texts[source], where=rng.random(settings.units) < settings.borrowing)
        for unit in np.flatnonzero(rng.random(settings.units) < error_probabilities).tolist():
            text[unit] = histories[unit].introduce_error(int(text[unit]), settings.coincidence, scalar_rng)
    return texts


def _add_lacunae(cells: Cells, lacuna_fraction: float, rng: np.random.Generator) -> None:
    """Give each damaged witness in `cells` [unit, witness] one contiguous lacuna, as lost leaves do."""
    unit_count = len(cells)
    for column in cells.T:
        if rng.random() < _DAMAGE_PROBABILITY:
            mean = lacuna_fraction / _DAMAGE_PROBABILITY
            half_range = min(mean, 1 - mean)
            length = min(
                round(unit_count * rng.uniform(mean - half_range, mean + half_range)), unit_count - 1
            )
            start = rng.integers(unit_count - length + 1)
            column[start : start + length] = MissingReason.LACUNA


def _build_witness(manuscript: Manuscript) -> Witness:
    earliest_year = manuscript.year - manuscript.year % _DATE_RANGE_YEARS
    return Witness(
        manuscript.siglum,
        not_before=earliest_year,
        not_after=earliest_year + _DATE_RANGE_YEARS - 1,
        note="A simulated manuscript.",
    )
