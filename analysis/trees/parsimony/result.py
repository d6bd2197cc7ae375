"""The result of a parsimony search, with its summary, report and methods paragraph."""

from analysis.core.formatting import format_count
from analysis.core.options import FrozenModel
from analysis.core.table import Table
from analysis.framework.declaration import Json, TerminologyResult
from analysis.trees.parsimony.options import EARLY_TERMINATIONS, ParsimonyOptions, TerminationReason
from analysis.trees.rogue_witnesses import ReducedConsensus
from analysis.trees.store import TreeStore
from analysis.trees.text_renderer import render_tree_text
from analysis.trees.tree import Tree


class ConstraintCost(FrozenModel):
    # Each group as its sigla in brackets.
    forced: tuple[str, ...]
    forbidden: tuple[str, ...]
    free_length: int | float
    # Increase in the shortest length caused by the constraints.
    cost: int | float
    free_proved: bool

    def format_constraints(self) -> str:
        groups_by_verb = (("have", self.forced), ("lack", self.forbidden))
        return " and ".join(
            f"to {verb} the {'groups' if len(groups) > 1 else 'group'} {', '.join(groups)}"
            for verb, groups in groups_by_verb
            if groups
        )

    def format_summary(self) -> list[str]:
        trees_label = "the shortest trees" if self.free_proved else "the shortest trees found"
        cost_text = (
            f"{self.cost:,.12g} more {'change' if self.cost == 1 else 'changes'}" if self.cost else "nothing"
        )
        requirement_text = self.format_constraints() or "to have only groups that every tree has"
        return [
            f"The trees were required {requirement_text}.",
            f"That costs {cost_text}: without constraints, {trees_label} need {self.free_length:,.12g}.",
        ]


def has_group_frequencies(termination_reason: TerminationReason, is_capped: bool, tree_count: int) -> bool:
    """Return whether enough trees were collected for group frequencies to be meaningful."""
    return termination_reason not in EARLY_TERMINATIONS and not (is_capped and tree_count == 1)


class ParsimonyResult(TerminologyResult):
    # Weighted changes of reading in all units, including uninformative ones.
    length: int | float
    weighted: bool
    units: int
    informative_units: int
    # Distinct trees after collapsing every branch of minimum length zero.
    tree_count: int
    # True if collection stopped at a limit, so more equally short trees may exist.
    capped: bool
    # Of `replicates` independent searches, `hits` reached `length`.
    hits: int
    replicates: int
    ending: TerminationReason
    constraints: ConstraintCost | None = None
    ci: float | None
    ci_informative: float | None
    ri: float | None
    rc: float | None
    strict: Tree
    # Set when a few unstable witnesses remove groups from the strict consensus.
    reduced: ReducedConsensus | None = None
    # Support is each group's frequency in the stored trees. Equals `strict` unless `has_group_frequencies`.
    majority: Tree
    search_seconds: float
    store: TreeStore

    @property
    def has_group_frequencies(self) -> bool:
        return has_group_frequencies(self.ending, self.capped, self.tree_count)

    def main_tree(self) -> Tree:
        return self.majority

    def load_tree(self, index: int) -> Tree:
        """Load a resolved shortest tree, with the branch lengths of one most parsimonious reconstruction."""
        return self.store.load_tree(index)

    def list_newicks(self) -> list[str]:
        return list(self.store.iter_newicks())

    def format_summary(self) -> list[str]:
        changes_label = "weighted changes" if self.weighted else "change" if self.length == 1 else "changes"
        apply_terminology = self.vocabulary.translate_text
        return [
            apply_terminology(
                f"The shortest trees found need {self._length_text} {changes_label} of reading to explain "
                f"{len(self.store.sigla):,} witnesses at {format_count(self.units, 'variation unit')}."
            ),
            *(self.constraints.format_summary() if self.constraints else ()),
            apply_terminology(self._describe_trees()),
            *([self.reduced.format_summary(self.strict, self.vocabulary)] if self.reduced else []),
            self._describe_optimality(),
            apply_terminology(
                "The trees are unrooted: they show which witnesses belong together, not which came first."
            ),
            "A tree gives each language one parent, so it cannot show borrowing."
            if self.kind == "languages"
            else "A tree gives each witness one exemplar, so it cannot show contamination.",
        ]

    def to_table(self) -> Table:
        rows = [
            (number, self.length, newick) for number, newick in enumerate(self.store.iter_newicks(), start=1)
        ]
        return Table(("tree", "length", "newick"), rows)

    def build_report(self) -> list[str | Table]:
        search_rows = [("Searches that reached this length", f"{self.hits} of {self.replicates}")]
        statistics = [
            ("Length", self._length_text),
            ("Trees kept", f"{self.tree_count:,}"),
            *([] if self.ending == "exact" else search_rows),
            ("Informative units", f"{self.informative_units:,} of {self.units:,}"),
            ("Consistency index (CI)", _format_index(self.ci)),
            ("CI of the informative units", _format_index(self.ci_informative)),
            ("Retention index (RI)", _format_index(self.ri)),
            ("Rescaled consistency index (RC)", _format_index(self.rc)),
            ("Search time", f"{self.search_seconds:.2f} s"),
        ]
        return [Table(("Measure", "Value"), statistics), *self._build_consensus_report()]

    def _build_consensus_report(self) -> list[str | Table]:
        caveat = "(unrooted; the top of the drawing is not the archetype)"
        if not (self.reduced and self.reduced.is_better_resolved_than(self.strict)):
            return [f"Strict consensus {caveat}:\n{render_tree_text(self.strict)}"]
        rows = [(witness.siglum, witness.extant) for witness in self.reduced.left_out]
        return [
            Table(("Unstable witness", f"Units extant, of {self.units:,}"), rows),
            f"Strict consensus without these witnesses {caveat}:\n{render_tree_text(self.reduced.tree)}",
        ]

    def as_json(self) -> Json:
        return self.model_dump(mode="json", exclude={"kind", "store", "strict", "majority"}) | {
            "strict": self.strict.to_newick(),
            "reduced": self.reduced and self.reduced.tree.to_newick(),
            "unstable": list(self.reduced.sigla) if self.reduced else [],
            "majority": self.majority.to_newick(),
            "trees": self.list_newicks(),
        }

    @property
    def _length_text(self) -> str:
        return f"{self.length:,.12g}"

    def _describe_trees(self) -> str:
        if not self.informative_units:
            return (
                "No unit is informative (none has two readings that are each shared by two witnesses), so "
                "every tree is equally short and the readings support no group."
            )
        if self.ending in EARLY_TERMINATIONS:
            return (
                f"The search kept {format_count(self.tree_count, 'tree')} and did not collect all of this "
                "length, so the consensus may show groups that other equally short trees lack."
            )
        if self.capped:
            return (
                f"The search kept a sample of {format_count(self.tree_count, 'equally short tree')}; there "
                "may be many more. The strict consensus therefore also leaves out groups that a "
                "rearrangement was found to break at no cost. The percentages of the majority consensus "
                "describe only the sample."
            )
        if self.tree_count == 1:
            return "One tree of this length was found."
        return (
            f"{self.tree_count:,} different trees are equally short; the strict consensus shows the groups "
            "that all of them share."
        )

    def _describe_optimality(self) -> str:
        searches_text = format_count(self.replicates, "independent search", "independent searches")
        hits_text = f"{self.hits} of {searches_text} reached this length"
        return {
            "exact": "Every possible tree was accounted for, so none is shorter.",
            "proved": "It was proved that no tree is shorter.",
            "confirmed": f"{hits_text}. Not every possible tree was tried, so a shorter one may still exist.",
            "budget": f"Only {hits_text}, so a shorter tree may well exist: search with more effort or "
            "another seed.",
            "stop_at": "The search stopped on reaching the length asked for; a shorter tree may exist.",
            "time_limit": f"The time limit cut the search short when {hits_text}. A shorter tree may exist, "
            "and the same seed may not give the same trees again.",
        }[self.ending]


def describe_method(options: ParsimonyOptions, result: ParsimonyResult) -> str:
    weights_text = "with the weights given" if result.weighted else "of equal weight"
    sentences = [
        result.vocabulary.translate_text(
            f"Unrooted trees of {len(result.store.sigla):,} witnesses were inferred by maximum parsimony "
            f"from {format_count(result.units, 'variation unit')} "
            f"({result.informative_units:,} informative), "
            f"treated as unordered characters (Fitch 1971) {weights_text}. "
            "A lacuna could stand for any reading, and an ambiguous reading for any of its candidates."
        ),
        _describe_search(result),
        *(result.constraints.format_summary() if result.constraints else ()),
        f"The shortest length was {result._length_text}, including uninformative {result.vocabulary.units} "
        f"(CI {_format_index(result.ci)}, or {_format_index(result.ci_informative)} without them; "
        f"RI {_format_index(result.ri)}; RC {_format_index(result.rc)}).",
        f"Branches of minimum length zero were collapsed, which left "
        f"{format_count(result.tree_count, 'distinct tree')}, summarised by strict "
        f"{'and majority-rule ' * result.has_group_frequencies}consensus.",
    ]
    if result.capped:
        sentences.append(
            f"Not all equally short trees were kept (at most {options.max_trees:,}), so groups that equally "
            "short TBR rearrangements were found to break were also left out of the strict consensus."
        )
    if result.reduced:
        sentences.append(
            f"For a reduced strict consensus, unstable {result.vocabulary.witnesses} "
            f"({', '.join(result.reduced.sigla)}) "
            "were pruned from the trees after the search, and branches of minimum length zero, or broken by "
            "a TBR rearrangement at no cost, were then collapsed."
        )
    return " ".join(sentences)


def _describe_search(result: ParsimonyResult) -> str:
    if result.ending == "exact":
        return "The search was exact (branch and bound; Hendy and Penny 1982)."
    termination_text = {
        "proved": " Branch and bound (Hendy and Penny 1982) proved that no tree is shorter.",
        "stop_at": " It was stopped on reaching a set length.",
        "time_limit": " It was cut short by a time limit.",
    }.get(result.ending, "")
    return (
        f"The heuristic search made {format_count(result.replicates, 'replicate')} of random addition and "
        "tree bisection and reconnection (TBR), improved by the parsimony ratchet (Nixon 1999) and by "
        f"sectorial search, drifting and fusing (Goloboff 1999); {result.hits} reached the shortest "
        f"length found.{termination_text}"
    )


def _format_index(value: float | None) -> str:
    return "undefined" if value is None else f"{value:.3f}"
