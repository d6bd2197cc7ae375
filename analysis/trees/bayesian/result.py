"""Result of the Bayesian analysis, with its summary and methods text."""

from analysis.agreement.serialization import PackedArray
from analysis.core.formatting import format_count
from analysis.core.table import Table
from analysis.core.terminology import VOCABULARIES, Vocabulary
from analysis.framework.declaration import Json, Result
from analysis.trees.bayesian.convergence import ConvergenceDiagnostics
from analysis.trees.bayesian.options import BayesianOptions
from analysis.trees.parsimony.support.common import iter_smaller_sides
from analysis.trees.store import TreeStore
from analysis.trees.text_renderer import render_tree_text
from analysis.trees.tree import Tree

HIGH_SUPPORT_THRESHOLD = 0.95


class BayesianResult(Result):
    # The kind of tradition, which selects the terminology.
    kind: str
    units: int
    columns: int
    frequency: float
    weights_ignored: bool
    runs: int
    # `cycles` and `burn_in_cycles` are per run.
    cycles: int
    burn_in_cycles: int
    # The number of trees sampled in all runs after the burn-in.
    samples: int
    convergence: ConvergenceDiagnostics
    # The majority consensus, with posterior probabilities and mean branch lengths.
    tree: Tree
    # For plotting: [run, point, variable], at the cycles in `trace_cycles`.
    traces: PackedArray
    trace_cycles: PackedArray
    # [run, group]: the frequencies of the groups that vary most between runs.
    group_shares: PackedArray
    # An evenly spaced subset of the samples.
    store: TreeStore
    stored_trees: int

    def main_tree(self) -> Tree:
        return self.tree

    @property
    def vocabulary(self) -> Vocabulary:
        return VOCABULARIES[self.kind]

    @property
    def convergence_summary(self) -> str:
        if self.convergence.has_converged:
            return (
                f"The {self.runs} independent runs converged: they agree, and have enough effective samples."
            )
        return (
            f"The {self.runs} independent runs have not converged, so these probabilities are not to be "
            f"relied on: {'; '.join(self.convergence.list_failures())}."
        )

    def format_summary(self) -> list[str]:
        vocabulary = self.vocabulary
        supported_count = sum(
            probability >= HIGH_SUPPORT_THRESHOLD
            for probability in self.tree.support or ()
            if probability is not None
        )
        recommendation = (
            f"Search with more effort, or select fewer {vocabulary.witnesses}, "
            "without fragments and near twins."
        )
        return [
            self.convergence_summary,
            *([] if self.convergence.has_converged else [recommendation]),
            f"The consensus of {self.samples:,} sampled trees of {len(self.store.sigla):,} "
            f"{vocabulary.witnesses} has {format_count(self.tree.group_count, 'group')}, "
            f"{supported_count:,} of them with a posterior probability of at least "
            f"{HIGH_SUPPORT_THRESHOLD:.0%}.",
            f"The model takes each {vocabulary.reading} to come and go independently of the others in its "
            f"{vocabulary.unit}, which tends to overstate these probabilities.",
            *(
                [f"Every {vocabulary.unit} counted once, whatever its weight."]
                if self.weights_ignored
                else []
            ),
            f"The tree is unrooted: it shows which {vocabulary.witnesses} belong together, not which came "
            "first.",
        ]

    def to_table(self) -> Table:
        support = self.tree.support or ()
        rows = [
            (round(support[node] or 0, 4), size, sigla) for node, size, sigla in iter_smaller_sides(self.tree)
        ]
        return Table(
            ("probability", "size", self.vocabulary.witnesses),
            sorted(rows, key=lambda row: (-row[0], row[1])),
        )

    def build_report(self) -> list[str | Table]:
        rows = [
            (
                estimate.name,
                f"{estimate.mean:,.3f}",
                f"{estimate.low:,.3f} to {estimate.high:,.3f}",
                round(estimate.ess),
                f"{estimate.r_hat:.3f}",
            )
            for estimate in self.convergence.estimates
        ]
        return [
            Table(("Quantity", "Mean", "95% interval", "Effective samples", "R-hat"), rows),
            f"Majority consensus, with posterior probabilities (unrooted):\n{render_tree_text(self.tree)}",
        ]

    def as_json(self) -> Json:
        table = self.to_table()
        excluded_fields = {"kind", "tree", "traces", "trace_cycles", "group_shares", "store"}
        return self.model_dump(mode="json", exclude={*excluded_fields, "stored_trees"}) | {
            "converged": self.convergence.has_converged,
            "trees": [self.tree.to_newick()],
            "groups": [
                dict(zip(("probability", "size", "witnesses"), row, strict=True)) for row in table.rows
            ],
        }


def describe_method(options: BayesianOptions, result: BayesianResult) -> str:
    vocabulary, convergence = result.vocabulary, result.convergence
    sentences = [
        f"Following Gray and Atkinson (2003), {format_count(result.units, vocabulary.unit)} of "
        f"{len(result.store.sigla):,} {vocabulary.witnesses} were recoded as {result.columns:,} binary "
        f"columns of equal weight, one for each {vocabulary.reading}; gaps were unknown.",
        f"The two-state model had the empirical frequency of presence ({result.frequency:.4f}) and four "
        "gamma-distributed rates (Yang 1994), and was conditioned on no column being absent from all the "
        f"{vocabulary.witnesses} known there.",
        "The priors were uniform on unrooted topologies, exponential with mean 10 on the tree length with a "
        "flat Dirichlet on its division, and exponential with mean 1 on the gamma shape.",
        f"Each of {result.runs} independent Markov chains started from the neighbour-joining tree of a "
        f"bootstrap sample's corrected distances and ran for {result.cycles:,} cycles, each of which tried "
        "to change every branch length and to move many subtrees.",
        f"The first {options.burn_in}% were discarded, and {result.samples:,} trees were summarised by "
        "majority consensus.",
        "The least effective sample size was "
        f"{min(estimate.ess for estimate in convergence.estimates):,.0f}, the greatest split R-hat "
        f"{max(estimate.r_hat for estimate in convergence.estimates):.3f}, and the average standard "
        f"deviation of split frequencies {convergence.mean_deviation:.4f}.",
        *([] if convergence.has_converged else ["The runs had not converged."]),
    ]
    return " ".join(sentences)
