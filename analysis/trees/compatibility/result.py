"""The result of a compatibility search, with its summary, report and methods paragraph."""

from typing import NamedTuple

from analysis.core.formatting import format_count, format_truncated_list
from analysis.core.options import Options
from analysis.core.table import Table
from analysis.core.terminology import VOCABULARIES, Vocabulary
from analysis.framework.declaration import Json, Result
from analysis.trees.store import TreeStore
from analysis.trees.text_renderer import render_tree_text
from analysis.trees.tree import Tree


class IncompatibleUnit(NamedTuple):
    key: str
    name: str
    types: tuple[str, ...]
    weight: float
    on_first_tree: bool
    # The number of stored trees with which the unit is incompatible.
    trees: int


class CompatibilityResult(Result):
    # The kind of tradition, which selects the vocabulary.
    kind: str
    units: int
    weighted: bool
    required: tuple[str, ...]
    # The total weight of the incompatible units, and a lower bound on it over all trees.
    score: float
    bound: float
    proved: bool
    # Every unit that is incompatible with at least one stored tree.
    broken: tuple[IncompatibleUnit, ...]
    # Of `replicates` independent searches, `hits` reached `score`.
    hits: int
    replicates: int
    confirmed: bool
    # Fully resolved trees. The one with the most frequent groups comes first.
    store: TreeStore
    tree_count: int
    sampled: bool
    majority: Tree

    def main_tree(self) -> Tree:
        """Return the majority consensus. If unresolved, it may fit fewer units than `load_tree(0)`."""
        return self.majority

    def load_tree(self, index: int) -> Tree:
        return self.store.load_collapsed_tree(index)

    @property
    def vocabulary(self) -> Vocabulary:
        return VOCABULARIES[self.kind]

    @property
    def method(self) -> str:
        return f"{'weighted ' * (self.weighted or bool(self.required))}maximum compatibility"

    @property
    def incompatible_names(self) -> list[str]:
        """The names of the units that are incompatible with the first tree."""
        return [unit.name for unit in self.broken if unit.on_first_tree]

    def format_summary(self) -> list[str]:
        vocabulary, names = self.vocabulary, self.incompatible_names
        tree_label = "the first of them" if self.tree_count > 1 else "it"
        weight_text = f", of total weight {self.score:,.12g}" * self.weighted
        trees_text = f"{'a sample of ' * self.sampled}{format_count(self.tree_count, 'best tree')}"
        return [
            f"A {vocabulary.unit} is compatible with a tree when none of its {vocabulary.readings} has to "
            "arise twice.",
            f"The search kept {trees_text} of {len(self.store.sigla):,} {vocabulary.witnesses}.",
            f"Of {format_count(self.units, vocabulary.unit)}, {len(names):,} "
            f"{'is' if len(names) == 1 else 'are'} incompatible with {tree_label}{weight_text}"
            f"{f': {format_truncated_list(names, 20)}' if names else ''}.",
            *(
                [f"All {len(self.required):,} required {vocabulary.units} fit."]
                if len(self.required) > 1
                else []
            ),
            self._describe_optimality(),
            *([self._format_warning()] if 2 * len(names) > self.units else []),
            f"The trees are unrooted: they show which {vocabulary.witnesses} belong together, not which came "
            "first.",
        ]

    def to_table(self) -> Table:
        rows = [
            (unit.name, ", ".join(unit.types), unit.weight, "yes" if unit.on_first_tree else "no", unit.trees)
            for unit in self.broken
        ]
        return Table((self.vocabulary.unit, "type", "weight", "incompatible_with_first_tree", "trees"), rows)

    def build_report(self) -> list[str | Table]:
        header = (
            f"Incompatible {self.vocabulary.unit}",
            "Type",
            "Weight",
            "On the first tree",
            "On how many trees",
        )
        return [
            *([Table(header, self.to_table().rows)] if self.broken else []),
            f"Majority consensus of the trees kept (unrooted):\n{render_tree_text(self.majority)}",
        ]

    def as_json(self) -> Json:
        return self.model_dump(mode="json", exclude={"kind", "store", "majority", "broken"}) | {
            "incompatible": self.incompatible_names,
            "incompatible_with_some": [unit._asdict() | {"types": list(unit.types)} for unit in self.broken],
            "majority": self.majority.to_newick(),
            "trees": list(self.store.iter_newicks()),
        }

    def _describe_optimality(self) -> str:
        if self.proved:
            return f"It is proved that no tree {'that fits them ' * (len(self.required) > 1)}does better."
        searches_text = format_count(self.replicates, "independent search", "independent searches")
        caveat = "may still exist" if self.confirmed else "may well exist: search with more effort"
        return (
            f"No tree can score below {self.bound:,.12g}; {self.hits} of {searches_text} reached "
            f"{self.score:,.12g}, and a better tree {caveat}."
        )

    def _format_warning(self) -> str:
        return f"Most {self.vocabulary.units} thus have no say in the tree; parsimony would use them all."


def describe_method(options: Options, result: CompatibilityResult) -> str:
    vocabulary = result.vocabulary
    sentences = [
        f"Unrooted trees of {len(result.store.sigla):,} {vocabulary.witnesses} were inferred by "
        f"{result.method} (Nakhleh et al. 2005) from {format_count(result.units, vocabulary.unit)} "
        f"{'with the weights given' if result.weighted else 'of equal weight'}.",
        f"A {vocabulary.unit} was compatible when it needed no more changes than its number of "
        f"{vocabulary.readings} requires; a gap could stand for any {vocabulary.reading}, and an ambiguous "
        "entry for any of its candidates.",
    ]
    if result.required:
        sentences.append(f"Required to be compatible: {format_truncated_list(result.required, 60)}.")
    optimality_text = (
        f"the conflicts among {vocabulary.units} prove it optimal"
        if result.proved
        else f"it was not proved optimal, and the lower bound was {result.bound:,.12g}"
    )
    sentences += [
        f"The criterion was searched directly, in {format_count(result.replicates, 'replicate')} of subtree "
        "pruning and regrafting with a ratchet (Nixon 1999).",
        f"The best score, {result.score:,.12g}, was reached by {result.hits}; {optimality_text}.",
        f"Random walks among equally good, fully resolved trees found {result.tree_count:,}"
        f"{' (a sample)' * result.sampled}, summarised by majority consensus.",
    ]
    return " ".join(sentences)
