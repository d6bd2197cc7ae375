"""The options of a parsimony search."""

from typing import Any, Literal

from pydantic import Field

from analysis.core.options import Options

# Why a search ended. "exact": every shortest tree was found; "proved": no tree is shorter; "confirmed":
# enough replicates reached the best length; "budget": the replicate or work limit was reached.
TerminationReason = Literal["exact", "proved", "confirmed", "budget", "stop_at", "time_limit"]
# After these, the equally short trees have not been collected.
EARLY_TERMINATIONS = ("stop_at", "time_limit")


Effort = Literal["quick", "normal", "thorough"]


def create_effort_field(description: str) -> Any:
    labels = {
        "quick": "A first look",
        "normal": "A careful search",
        "thorough": "A long search, for publication",
    }
    schema_extra: dict[str, Any] = {"labels": labels}
    return Field(
        "normal", title="How hard to search", description=description, json_schema_extra=schema_extra
    )


class ParsimonyOptions(Options):
    effort: Effort = create_effort_field(
        "The search ends once it has found the same shortest length from several independent starts. More "
        "effort asks for more such confirmations, and makes more attempts before it gives up."
    )
    max_trees: int = Field(
        10_000,
        ge=1,
        le=100_000,
        title="Most trees to keep",
        description="Many different trees are often equally short. No more than this number are kept.",
    )
    force: str = Field(
        "",
        title="Force groups",
        description="Keep only trees in which these witnesses, and no others, form a branch. Put commas "
        "between witnesses and a semicolon between groups: 01, 03; 1505, 2495. The result says how many more "
        "changes that needs.",
        json_schema_extra={"advanced": True},
    )
    forbid: str = Field(
        "",
        title="Forbid groups",
        description="Keep only trees in which these witnesses do not form a branch of their own. Typed like "
        "the forced groups.",
        json_schema_extra={"advanced": True},
    )
    subtree: str = Field(
        "",
        title="Fix a subtree",
        description="A part of the tree that you take as known, with brackets round each of its groups: "
        "((1505, 2495), 1611, 2138). Other witnesses stay outside it.",
        json_schema_extra={"advanced": True},
    )
    stop_at: float | None = Field(
        None,
        ge=0,
        title="Stop at length",
        description="Search until a tree this short is found, and report it without collecting the others "
        "of its length. Useful for checking a published length.",
        json_schema_extra={"advanced": True},
    )
    time_limit: float | None = Field(
        None,
        gt=0,
        title="Time limit in seconds",
        description="End the search after this long. A search that was cut short may not give the same "
        "trees when it is repeated.",
        json_schema_extra={"advanced": True},
    )

    @property
    def has_constraints(self) -> bool:
        return bool((self.force + self.forbid + self.subtree).strip())

    @property
    def search_time_limit(self) -> float | None:
        """The time limit per search. With constraints, an unconstrained search takes half of `time_limit`."""
        return self.time_limit and self.time_limit / (1 + self.has_constraints)

    def to_unconstrained(self) -> ParsimonyOptions:
        """Return the options of the baseline search from which the cost of constraints is measured."""
        return ParsimonyOptions(effort=self.effort, time_limit=self.search_time_limit)
