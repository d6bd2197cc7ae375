"""Result of the `exemplars` analysis, with its summary."""

from typing import NamedTuple

from analysis.agreement.serialization import to_records
from analysis.contamination.permutation import list_order_caveats
from analysis.core.formatting import format_truncated_list
from analysis.core.table import Table
from analysis.core.terminology import VOCABULARIES
from analysis.framework.declaration import Json, Result


class ExemplarChange(NamedTuple):
    # The first unit after the change: its zero-based index among the units used, its key and its name.
    place: int
    key: str
    name: str
    before: str
    after: str
    # On each side of the change: agreements with that side's relative against the other, and the reverse.
    votes_before: tuple[int, int]
    votes_after: tuple[int, int]


class Finding(NamedTuple):
    witness: str
    # For the whole segmentation, corrected for the search over positions, relatives and witnesses.
    p_value: float
    spared: float
    changes: tuple[ExemplarChange, ...]


class ExemplarsResult(Result):
    kind: str
    level: float
    witnesses: int
    stretches: int
    # The rows of the matrix that were used, in the order of the text.
    rows: tuple[int, ...]
    # By ascending p-value. Only witnesses for which a change saves at least some difference.
    findings: tuple[Finding, ...]
    # Witnesses for which fewer than two others cover enough of the text.
    untested: tuple[str, ...]

    @property
    def significant_findings(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.p_value <= self.level]

    def format_summary(self) -> list[str]:
        vocabulary = VOCABULARIES[self.kind]
        sigla = [finding.witness for finding in self.significant_findings]
        sentences = [
            f"A change of nearest relative is significant in {len(sigla):,} of {self.witnesses:,} "
            f"{vocabulary.witnesses}: {format_truncated_list(sigla)}."
            if sigla
            else f"None of the {self.witnesses:,} {vocabulary.witnesses} changes its nearest relative more "
            "clearly than chance allows.",
            f"Where nothing changes, the chance of any such report is about {100 * self.level:g}% at most, "
            f"with every place, relative and {vocabulary.witness} that was tried allowed for.",
            *(["A change may have happened in an ancestor, or in the relative."] if sigla else []),
            "The test misses borrowing that is spread evenly, and a change that two close "
            f"{vocabulary.witnesses} both inherit.",
        ]
        if self.untested:
            sentences.append(
                f"Not tested, because too few others overlap them: {format_truncated_list(self.untested)}."
            )
        return sentences + list_order_caveats(self.kind)

    def to_table(self) -> Table:
        header = ("witness", "p_value", "significant", "place", "unit", "before", "after", "spared")
        rows = [
            (witness, p, p <= self.level, change.place + 1, change.name, change.before, change.after, gain)
            for witness, p, gain, changes in self.findings
            for change in changes
        ]
        return Table(header, rows)

    def build_report(self) -> list[str | Table]:
        header, rows = self.to_table()
        return (
            [Table(header, significant_rows)] if (significant_rows := [row for row in rows if row[2]]) else []
        )

    def as_json(self) -> Json:
        return {"level": self.level, "changes": to_records(self.to_table()), "untested": list(self.untested)}
