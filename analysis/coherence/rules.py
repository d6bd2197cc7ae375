"""The rule sets of the genealogical method, as data for one engine."""

from dataclasses import dataclass, replace
from typing import Any, Literal

from pydantic import Field

from analysis.core.options import Options

RuleSetName = Literal["munster", "open-cbgm", "open-cbgm-classic"]


@dataclass(frozen=True)
class RuleSet:
    name: RuleSetName
    title: str
    # True: splits and subreadings agree with their main reading, and an ambiguous reading is missing
    # unless its candidates share a letter. False: every reading is a node of its own, and two agree
    # when one node leads to both by arcs of weight zero.
    agrees_by_letter: bool
    # Whether a reading is prior to all that descend from it, or only to those of which it is the source.
    any_path: bool
    # Two readings without a direction are unclear if either has an unknown source, or if they share no root.
    unclear_criterion: Literal["unknown source", "no shared root"]
    # By percentage, every ancestor has a rank of its own and fragments have none. By count, ties share one.
    rank_criterion: Literal["percentage", "count"]
    # Whether a reading explains only those that are at most one weighted arc away.
    explains_one_step: bool
    # An ancestor's contribution to the cost of a substemma.
    cost_criterion: Literal["one", "path lengths", "disagreements"]
    # The default for local stemmata that set no connectivity. None means unlimited.
    connectivity: int | None

    def __str__(self) -> str:
        return f"{self.title}, any path" if self.agrees_by_letter and self.any_path else self.title


MUNSTER = RuleSet(
    "munster",
    "Münster",
    agrees_by_letter=True,
    any_path=False,
    unclear_criterion="unknown source",
    rank_criterion="percentage",
    explains_one_step=False,
    cost_criterion="one",
    connectivity=10,
)
OPEN_CBGM = RuleSet(
    "open-cbgm",
    "open-cbgm",
    agrees_by_letter=False,
    any_path=True,
    unclear_criterion="no shared root",
    rank_criterion="count",
    explains_one_step=False,
    cost_criterion="path lengths",
    connectivity=None,
)
OPEN_CBGM_CLASSIC = replace(
    OPEN_CBGM,
    name="open-cbgm-classic",
    title="open-cbgm classic",
    explains_one_step=True,
    cost_criterion="disagreements",
)
RULE_SETS: dict[str, RuleSet] = {rules.name: rules for rules in (MUNSTER, OPEN_CBGM, OPEN_CBGM_CLASSIC)}


def create_rules_field(description: str) -> Any:
    labels: dict[str, Any] = {name: rules.title for name, rules in RULE_SETS.items()}
    return Field("munster", title="Rules", description=description, json_schema_extra={"labels": labels})


class RuleOptions(Options):
    """The choice of rules in a form or command. `rule_set` converts it to a `RuleSet`."""

    rules: RuleSetName = create_rules_field("Whose definitions of agreement, priority and rank to follow.")
    any_path: bool = Field(
        False,
        title="Count indirect descent",
        description="Under the Münster rules, count a reading as prior to all that descend from it, "
        "not only to those of which it is the source. The other rules always do.",
        json_schema_extra={"advanced": True},
    )

    @property
    def rule_set(self) -> RuleSet:
        rules = RULE_SETS[self.rules]
        return replace(rules, any_path=True) if self.any_path else rules
