"""Result of the `median` analysis, with its summary."""

from typing import NamedTuple

from analysis.core.formatting import format_count
from analysis.core.table import Table
from analysis.core.terminology import VOCABULARIES
from analysis.framework.declaration import Result
from analysis.framework.option_fields import join_list


class Bipartition(NamedTuple):
    side: tuple[str, ...]
    # (key, name) of each supporting unit.
    units: tuple[tuple[str, str], ...]


class Node(NamedTuple):
    x: float
    y: float
    sigla: tuple[str, ...]


class MedianResult(Result):
    kind: str
    sigla: tuple[str, ...]
    units: int
    # The number of units at which some member has no certain reading.
    left_out: int
    # The number of units to which the reduction added a parallel change.
    parallel: int
    divisions: tuple[Bipartition, ...]
    nodes: tuple[Node, ...]
    edges: tuple[tuple[int, int, int], ...]

    def format_summary(self) -> list[str]:
        vocabulary = VOCABULARIES[self.kind]
        cycle_count = len(self.edges) - len(self.nodes) + 1
        sentences = [
            f"This network joins {len(self.sigla)} {vocabulary.witnesses} through "
            f"{format_count(sum(not node.sigla for node in self.nodes), 'inferred node')}, on the "
            f"{format_count(self.units, vocabulary.unit)} at which all have one certain {vocabulary.reading}"
            + (f"; {self.left_out:,} more had to be left out." if self.left_out else "."),
            f"It has {format_count(cycle_count, 'loop')}, where the {vocabulary.readings} allow more than "
            "one line of descent: by borrowing, or by coincidence."
            if cycle_count
            else "It has no loop: what is left after reduction fits one tree."
            if self.parallel
            else f"It has no loop: these {vocabulary.units} all fit one tree.",
        ]
        if self.parallel:
            sentences.append(
                f"At {format_count(self.parallel, vocabulary.unit)}, a {vocabulary.reading} was taken to "
                "have arisen more than once, because it conflicts with stronger evidence."
            )
        return [*sentences, "The network has no root, and shows no direction."]

    def to_table(self) -> Table:
        rows = [
            (len(units), join_list(side), join_list(name for _, name in units))
            for side, units in self.divisions
        ]
        return Table(("changes", "side", "units"), rows)
