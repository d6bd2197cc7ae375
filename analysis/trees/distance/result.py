"""Result of a distance method, with its summary and methods text."""

from analysis.agreement.serialization import PackedArray
from analysis.core.formatting import format_count, format_truncated_list
from analysis.core.options import Options
from analysis.core.table import Table
from analysis.framework.declaration import Json, TerminologyResult
from analysis.trees.text_renderer import render_tree_text
from analysis.trees.tree import Tree

IndexPairs = tuple[tuple[int, int], ...]


class DistanceResult(TerminologyResult):
    rooted: bool
    corrected: bool
    weighted: bool
    # The selection has unequal weights, and they were not used.
    weights_ignored: bool
    units: int
    replicates: int
    sigla: tuple[str, ...]
    # With branch lengths, and with bootstrap support if there were replicates.
    tree: Tree
    negative_branches: int
    # The lower triangle without the diagonal, in row-major order.
    distances: PackedArray
    estimated: IndexPairs
    saturated: IndexPairs

    def main_tree(self) -> Tree:
        return self.tree

    @property
    def method(self) -> str:
        return "UPGMA" if self.rooted else "Neighbour joining"

    def format_summary(self) -> list[str]:
        vocabulary = self.vocabulary
        sentences = [
            f"{self.method} built this tree of {len(self.sigla):,} {vocabulary.witnesses} from how often "
            f"each two differ at {format_count(self.units, vocabulary.unit)}"
            f"{', allowing for changes that later ones hide' * self.corrected}.",
            f"It takes every line to change at the same rate, and its root rests on that alone: "
            f"{vocabulary.witnesses} that changed little are drawn together, related or not."
            if self.rooted
            else f"The tree is unrooted: it shows which {vocabulary.witnesses} belong together, not which "
            "came first.",
            f"Each group has its percentage of {self.replicates:,} bootstrap samples."
            if self.replicates
            else "The method always gives one fully resolved tree, however weak the evidence: ask for "
            "bootstrap replicates to see which groups are firm.",
        ]
        if self.weights_ignored:
            sentences.append(f"Every {vocabulary.unit} counted once, whatever its weight.")
        sentences += self.describe_adjustments(include_names=True)
        if self.estimated or self.saturated:
            sentences.append(
                "Distances that rest on so little can misplace others too: compare a selection with a "
                "fragment threshold."
            )
        return sentences

    def describe_adjustments(self, *, include_names: bool) -> list[str]:
        """Describe the imputed distances and the negative branch lengths that were set to zero."""

        def format_pairs(index_pairs: IndexPairs) -> str:
            names = format_truncated_list(
                (f"{self.sigla[i]} with {self.sigla[j]}" for i, j in index_pairs), 3
            )
            return format_count(len(index_pairs), "pair") + f" ({names})" * include_names

        vocabulary, sentences = self.vocabulary, []
        if self.estimated:
            sentences.append(
                f"For {format_pairs(self.estimated)} with no {vocabulary.unit} in common, the distance was "
                f"estimated through the {vocabulary.witness} nearest to both, or taken as the greatest "
                "measured if none overlaps both."
            )
        if self.saturated:
            sentences.append(
                f"For {format_pairs(self.saturated)} with no agreement at all, the corrected distance would "
                f"be infinite; it was taken as if half a {vocabulary.unit} agreed, and as no less than any "
                "measured."
            )
        if self.negative_branches:
            sentences.append(f"Negative branch lengths ({self.negative_branches:,}) were set to zero.")
        return sentences

    def to_table(self) -> Table:
        notes = dict.fromkeys(self.estimated, "estimated") | dict.fromkeys(self.saturated, "saturated")
        pairs = ((i, j) for j in range(len(self.sigla)) for i in range(j))
        rows = [
            (self.sigla[pair[0]], self.sigla[pair[1]], distance, notes.get(pair, ""))
            for pair, distance in zip(pairs, self.distances.array.tolist(), strict=True)
        ]
        return Table(("w1", "w2", "distance", "note"), rows)

    def build_report(self) -> list[str | Table]:
        return [
            f"{self.method} tree ({'rooted' if self.rooted else 'unrooted'}):\n{render_tree_text(self.tree)}"
        ]

    def as_json(self) -> Json:
        siglum_pairs = {
            name: [[self.sigla[witness] for witness in pair] for pair in pairs]
            for name, pairs in (("estimated", self.estimated), ("saturated", self.saturated))
        }
        fields = self.model_dump(mode="json", exclude={"tree", "distances", "kind", *siglum_pairs})
        return fields | siglum_pairs | {"trees": [self.tree.to_newick()]}


def describe_method(options: Options, result: DistanceResult) -> str:
    vocabulary = result.vocabulary
    method = (
        "A rooted tree of {} was built by UPGMA (Sokal and Michener 1958)"
        if result.rooted
        else "An unrooted tree of {} was built by neighbour joining (Saitou and Nei 1987)"
    ).format(f"{len(result.sigla):,} {vocabulary.witnesses}")
    sentences = [
        f"{method} from {format_count(result.units, vocabulary.unit)} "
        f"{'with the weights given' if result.weighted else 'of equal weight'}.",
        f"The distance between two {vocabulary.witnesses} was "
        f"{'−ln(1 − p), where p is ' * result.corrected}the share of differences among the "
        f"{vocabulary.units} at which both have one certain {vocabulary.reading}.",
        *result.describe_adjustments(include_names=False),
    ]
    if result.replicates:
        sentences.append(
            f"Support is the percentage of {result.replicates:,} bootstrap replicates (Felsenstein 1985) "
            "that have the group on a branch of positive length; ties in a replicate were broken at random."
        )
    return " ".join(sentences)
