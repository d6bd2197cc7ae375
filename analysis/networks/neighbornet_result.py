"""Result of the `neighbornet` analysis, with its summary."""

from analysis.core.formatting import format_count
from analysis.core.table import Table
from analysis.core.terminology import VOCABULARIES
from analysis.framework.declaration import Json, Result
from analysis.framework.option_fields import join_list
from analysis.model.sigla import get_siglum_sort_key
from analysis.networks.planar import CircularSplit


class NeighborNetResult(Result):
    kind: str
    units: int
    # In circular order.
    sigla: tuple[str, ...]
    # By descending weight.
    splits: tuple[CircularSplit, ...]
    # 1 - (sum of squared residuals) / (sum of squared distances)
    fit: float
    # Counts of estimated distances, of saturated distances, and of fragmentary witnesses.
    estimated: int
    saturated: int
    fragments: int

    def get_smaller_side(self, split: CircularSplit) -> list[str]:
        inside_sigla = self.sigla[split.start : split.stop]
        outside_sigla = self.sigla[: split.start] + self.sigla[split.stop :]
        return sorted(
            inside_sigla if len(inside_sigla) <= len(outside_sigla) else outside_sigla,
            key=get_siglum_sort_key,
        )

    def format_summary(self) -> list[str]:
        vocabulary = VOCABULARIES[self.kind]
        sentences = [
            f"This network of {len(self.sigla):,} {vocabulary.witnesses} has "
            f"{format_count(len(self.splits), 'split')}, which reproduce their distances with a fit of "
            f"{self.fit:.2%}.",
            f"Each band of parallel lines parts the {vocabulary.witnesses} in two, and is as long as the "
            "evidence for that is strong. Boxes show divisions that no one tree can hold.",
            "Borrowing makes boxes, but so does coincidence; the corners are not ancestors.",
            *self.describe_imputations(),
        ]
        if self.fragments:
            count_text = format_count(
                self.fragments, f"{vocabulary.witness} lacks", f"{vocabulary.witnesses} lack"
            )
            sentences.append(
                f"{count_text} "
                f"most {vocabulary.units}, which makes boxes too: compare a selection with a fragment "
                "threshold."
            )
        return sentences

    def describe_imputations(self) -> list[str]:
        vocabulary = VOCABULARIES[self.kind]
        cases = (
            (self.estimated, f"no {vocabulary.unit} in common, the distance was estimated through a third"),
            (self.saturated, f"no agreement, the distance was taken as if half a {vocabulary.unit} agreed"),
        )
        return [
            f"For {format_count(count, 'pair')} with {description}." for count, description in cases if count
        ]

    def to_table(self) -> Table:
        sides = [(split.weight, self.get_smaller_side(split)) for split in self.splits]
        return Table(
            ("weight", "size", "side"), [(weight, len(side), join_list(side)) for weight, side in sides]
        )

    def as_json(self) -> Json:
        splits = [{"weight": split.weight, "side": self.get_smaller_side(split)} for split in self.splits]
        return {"order": list(self.sigla), "fit": self.fit, "splits": splits}
