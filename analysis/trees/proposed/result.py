"""Result of the `score` analysis, with its summary and methods text."""

from collections.abc import Callable
from functools import cached_property
from math import fsum

from analysis.core.formatting import format_count, format_truncated_list
from analysis.core.options import Options
from analysis.core.table import Table
from analysis.framework.declaration import Json, TerminologyResult
from analysis.trees.fit import UnitFit, build_fit_table
from analysis.trees.proposed.matching import ProposedStemma
from analysis.trees.tree import Tree


class ScoreResult(TerminologyResult):
    stemma: ProposedStemma
    fits: tuple[UnitFit, ...]
    # For each contamination edge, the units that need fewer changes if its source is the copy's exemplar.
    eased: tuple[tuple[int, ...], ...]

    def main_tree(self) -> Tree:
        return self.stemma.tree

    @property
    def length(self) -> float:
        return self._sum_weighted_steps(lambda fit: fit.steps)

    @property
    def min_length(self) -> float:
        return self._sum_weighted_steps(lambda fit: fit.min_steps)

    @property
    def ci(self) -> float | None:
        return self.min_length / self.length if self.length else None

    @property
    def ri(self) -> float | None:
        step_range = self._sum_weighted_steps(lambda fit: fit.max_steps - fit.min_steps)
        return (
            self._sum_weighted_steps(lambda fit: fit.max_steps - fit.steps) / step_range
            if step_range
            else None
        )

    @cached_property
    def contradictions(self) -> list[tuple[UnitFit, list[str]]]:
        """Units with extra steps, most first, each with the contamination edges that reduce its steps."""
        names = self.stemma.names
        edge_labels: dict[int, list[str]] = {}
        for (source, copy), units in zip(self.stemma.contamination, self.eased, strict=True):
            for unit in units:
                edge_labels.setdefault(unit, []).append(f"{names[source]} → {names[copy]}")
        entries = [(fit, edge_labels.get(unit, [])) for unit, fit in enumerate(self.fits) if fit.extra_steps]
        return sorted(entries, key=lambda entry: -entry[0].extra_steps)

    def format_summary(self) -> list[str]:
        stemma, contradiction_count = self.stemma, len(self.contradictions)
        sentences = self.translate_sentences(
            f"Your stemma needs {self._length_text} of reading to explain {self.witness_count:,} witnesses "
            f"at {format_count(len(self.fits), 'variation unit')}; none could need fewer than "
            f"{self.min_length:,.12g}.",
            f"It is contradicted at {format_count(contradiction_count, 'unit')}, where some reading must "
            "have arisen more than once, or have come by contamination."
            if contradiction_count
            else "No unit contradicts it, which does not show that no other stemma fits as well.",
        )
        if stemma.contamination:
            improved_count = sum(bool(edge_labels) for _, edge_labels in self.contradictions)
            sentences.append(
                "Only the main lines of descent are scored; the contamination that you drew would ease "
                f"{format_count(improved_count, self.vocabulary.unit)}."
            )
        if stemma.unknown:
            witnesses_term = self.vocabulary.witnesses
            sentences.append(
                f"Not among the selected {witnesses_term}, and so taken as lost: "
                f"{format_truncated_list(stemma.unknown)}."
            )
        if stemma.absent:
            sentences.append(
                f"Not in your stemma, and so not scored: {format_truncated_list(stemma.absent)}."
            )
        return [
            *sentences,
            "The score does not test the direction of copying, or the place of the archetype.",
        ]

    def to_table(self) -> Table:
        return build_fit_table(self.fits)

    def build_report(self) -> list[str | Table]:
        rows = [
            (fit.name, fit.steps, fit.extra_steps, ", ".join(edge_labels))
            for fit, edge_labels in self.contradictions
        ]
        return [Table(("Contradicting unit", "Changes", "Extra", "Eased by"), rows)] if rows else []

    def as_json(self) -> Json:
        table = self.to_table()
        return {
            "length": self.length,
            "fewest": self.min_length,
            "ci": self.ci,
            "ri": self.ri,
            "contradicting": [fit.name for fit, _ in self.contradictions],
            "unknown": list(self.stemma.unknown),
            "absent": list(self.stemma.absent),
            "trees": [self.stemma.tree.to_newick()],
            "units": [dict(zip(table.header, row, strict=True)) for row in table.rows],
        }

    @property
    def witness_count(self) -> int:
        return len(self.stemma.tree.members[0])

    @property
    def weighted(self) -> bool:
        return any(fit.weight != 1 for fit in self.fits)

    @property
    def _length_text(self) -> str:
        return f"{self.length:,.12g} {'weighted ' * self.weighted}change{'s' * (self.length != 1)}"

    def _sum_weighted_steps(self, get_steps: Callable[[UnitFit], int]) -> float:
        return round(fsum(fit.weight * get_steps(fit) for fit in self.fits), 9)


def describe_method(options: Options, result: ScoreResult) -> str:
    return result.vocabulary.translate_text(
        f"A proposed stemma of {result.witness_count:,} extant witnesses was scored by parsimony on "
        f"{format_count(len(result.fits), 'variation unit')}, treated as unordered characters "
        f"{'with the weights given' if result.weighted else 'of equal weight'}. An extant ancestor kept its "
        "own readings, a lacuna could stand for any reading, and a fork with several branches was taken as "
        "one exemplar. Lines of contamination were not counted. A unit was held to contradict the stemma "
        "when it needed more changes than its number of readings requires. The length was "
        f"{result._length_text}."
    )
