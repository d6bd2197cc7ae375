"""Code shared by the genealogical analyses of a whole tradition."""

from functools import lru_cache
from typing import Any, Self

from analysis.coherence.comparison import Comparison, compare
from analysis.coherence.rules import RuleOptions, RuleSet
from analysis.errors import InputError
from analysis.framework.declaration import Problem, Result
from analysis.model.matrix import Matrix


@lru_cache(maxsize=1)
def get_cached_comparison(matrix: Matrix, rules: RuleSet) -> Comparison:
    """Cached because every part of a run needs it."""
    return compare(matrix, rules)


def check_assessed(problem: Problem[Any]) -> None:
    if not any(unit.stemma and unit.stemma.arcs for unit in problem.matrix.units):
        raise InputError(
            "No passage has a local stemma yet, so nothing says which reading arose from which. "
            "Assess some passages on the site, where a base text can give you a first draft of all of them, "
            "or use a TEI file that has local stemmata. Agreement and parsimony need none."
        )


class GenealogicalResult(Result):
    rules: str
    sigla: list[str]
    unit_count: int
    assessed_count: int

    @classmethod
    def from_problem(cls, problem: Problem[Any], **fields: Any) -> Self:
        units = problem.matrix.units
        return cls(
            rules=str(problem.parameters.rule_set),
            sigla=list(problem.matrix.sigla),
            unit_count=len(units),
            assessed_count=sum(unit.assessment is not None for unit in units),
            **fields,
        )

    def list_caveats(self) -> list[str]:
        sentences = ["An ancestor is a state of the text, not a manuscript from which a scribe copied."]
        if unassessed_count := self.unit_count - self.assessed_count:
            sentences.append(
                f"Passages with no local stemma ({unassessed_count:,} of {self.unit_count:,}) "
                "count for agreement, but give no direction."
            )
        return sentences


def describe_comparison(options: RuleOptions, result: GenealogicalResult) -> str:
    rules = options.rule_set
    agreement_text = (
        "Split attestations and subreadings agreed with their main reading"
        if rules.agrees_by_letter
        else "Readings agreed when they were the same, or differed only by folded subreadings"
    )
    priority_text = (
        "all readings that descend from it" if rules.any_path else "those of which it is the direct source"
    )
    rank_text = (
        "percentage of agreement, passing over those that share at most half of the witness's passages"
        if rules.rank_criterion == "percentage"
        else "number of agreements"
    )
    return (
        f"{len(result.sigla):,} witnesses were compared by the Coherence-Based Genealogical Method "
        f"(Mink 1993, 2000) under the {rules} rules, at {result.unit_count:,} passages, of which "
        f"{result.assessed_count:,} had a local stemma. {agreement_text}, "
        f"and a reading was prior to {priority_text}. "
        "A potential ancestor of a witness has the prior reading more often than the posterior one. "
        f"Potential ancestors were ranked by {rank_text}."
    )
