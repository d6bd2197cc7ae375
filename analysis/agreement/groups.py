"""The analysis `groups`: cores of mutual close relatives (Spencer, Wachtel and Howe 2002, paragraph 10)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from pydantic import Field

from analysis.agreement.clustering import find_clusters
from analysis.agreement.counting import compute_majority_text, count_support
from analysis.agreement.relatives import KinshipOptions, Relatedness, check_comparable, compute_relatedness
from analysis.agreement.serialization import PackedArray
from analysis.core.options import FrozenModel
from analysis.core.progress import Monitor
from analysis.core.table import Table
from analysis.errors import InputError
from analysis.framework.declaration import Analysis, Json, Problem, TerminologyResult
from analysis.model.collation import Cells
from analysis.model.matrix import Matrix
from analysis.model.sigla import get_siglum_sort_key

MAX_TABLE_MEMBERS = 300


class GroupOptions(KinshipOptions):
    smallest: int = Field(
        3, ge=2, title="Smallest group", description="The fewest core members that make a group."
    )


class GroupReading(NamedTuple):
    # The row in the matrix, and the reading's index in the unit.
    unit: int
    state: int
    unit_name: str
    label: str
    inside: int
    inside_extant: int
    outside: int
    outside_extant: int


class Group(FrozenModel):
    core: tuple[str, ...]
    # Siglum -> the number of core members of which it is a close relative.
    fringe: dict[str, int]
    fragments: dict[str, int]
    # Pooled over the core's pairs, and over its members against the majority text.
    agreement: float | None
    majority_agreement: float | None
    readings: tuple[GroupReading, ...]
    # [agree or shared, member, member] and [agree or shared, member].
    pairs: PackedArray
    with_majority: PackedArray

    def to_table(self) -> Table:
        """Return a row per ordered pair of members, with the first one's agreement with the majority text."""
        if len(self.core) > MAX_TABLE_MEMBERS:
            raise InputError(
                f"A group's table has at most {MAX_TABLE_MEMBERS} members. "
                "Select the group and run the agreement tables."
            )
        rows = [
            (
                siglum,
                other_siglum,
                agree_count,
                shared_count,
                round(100 * agree_count / shared_count, 3) if shared_count else None,
                *majority,
            )
            for siglum, counts, majority in zip(
                self.core,
                self.pairs.array.transpose(1, 2, 0),
                self.with_majority.array.T.tolist(),
                strict=True,
            )
            for other_siglum, (agree_count, shared_count) in zip(self.core, counts.tolist(), strict=True)
            if other_siglum != siglum
        ]
        return Table(("w1", "w2", "agree", "shared", "percent", "majority_agree", "majority_shared"), rows)


def find_core_groups(relatedness: Relatedness, min_size: int) -> list[list[int]]:
    """Return disjoint sets of mutual close relatives. Overlaps are resolved by joining the closest first."""
    distances = np.where(
        relatedness.is_close_relative & ~relatedness.has_low_overlap,
        1 - relatedness.pair_counts.fraction,
        np.inf,
    )
    return [cluster for cluster in find_clusters(distances) if len(cluster) >= min_size]


def find_characteristic_readings(matrix: Matrix, majority: Cells, core: Sequence[int]) -> list[GroupReading]:
    """Non-majority readings of over half the extant core (two at least) and under a quarter of the rest."""
    inside_counts = count_support(matrix, core)
    outside_counts = matrix.attestation - inside_counts
    inside_totals, outside_totals = (
        inside_counts.sum(axis=1, keepdims=True),
        outside_counts.sum(axis=1, keepdims=True),
    )
    is_characteristic = (
        (inside_counts > 1) & (2 * inside_counts > inside_totals) & (4 * outside_counts < outside_totals)
    )
    readings = [
        GroupReading(
            unit,
            state,
            matrix.units[unit].name,
            matrix.units[unit].readings[state].label,
            *map(
                int,
                (
                    inside_counts[unit, state],
                    inside_totals[unit, 0],
                    outside_counts[unit, state],
                    outside_totals[unit, 0],
                ),
            ),
        )
        for unit, state in np.argwhere(is_characteristic).tolist()
        if state != majority[unit]
    ]
    return sorted(
        readings,
        key=lambda reading: (
            reading.outside / (reading.inside + reading.outside) - reading.inside / reading.inside_extant
        ),
    )


def build_group(matrix: Matrix, majority: Cells, relatedness: Relatedness, members: Sequence[int]) -> Group:
    """Describe a group, whether detected or defined by the editor.

    Args:
        matrix: The selected data.
        majority: [unit] states of the majority text.
        relatedness: The relatedness of the matrix's witnesses.
        members: The columns of the core members.
    """
    core = sorted(members, key=lambda member: get_siglum_sort_key(matrix.sigla[member]))
    readings = find_characteristic_readings(matrix, majority, core)
    reading_indices = np.array([reading[:2] for reading in readings], dtype=np.int64).reshape(-1, 2)
    has_group_readings = (matrix.states[reading_indices[:, 0]] == reading_indices[:, 1:]).sum(axis=0) >= 2
    is_close = relatedness.is_close_relative[core]
    fringe_link_counts = (is_close & ~relatedness.has_low_overlap[core]).sum(axis=0)
    # A small fragment can agree fully by chance, so it must also have two characteristic readings.
    fragment_link_counts = is_close.sum(axis=0) * (
        relatedness.is_fragment & has_group_readings & (2 * is_close.sum(axis=0) >= len(core))
    )
    fringe, fragments = (
        {
            matrix.sigla[column]: int(link_counts[column])
            for column in np.argsort(-link_counts, kind="stable").tolist()
            if link_counts[column] and column not in core
        }
        for link_counts in (fringe_link_counts, fragment_link_counts)
    )
    pairs = np.array([counts[np.ix_(core, core)] for counts in relatedness.pair_counts])
    majority_counts = np.array([counts[core] for counts in relatedness.majority_counts])
    agreement, majority_agreement = (
        float(agree_count.sum() / shared_count.sum()) if shared_count.any() else None
        for agree_count, shared_count in (np.triu(pairs, 1), majority_counts)
    )
    return Group(
        core=tuple(matrix.sigla[member] for member in core),
        fringe=fringe,
        fragments=fragments,
        agreement=agreement,
        majority_agreement=majority_agreement,
        readings=tuple(readings),
        pairs=PackedArray.from_array(pairs),
        with_majority=PackedArray.from_array(majority_counts),
    )


class GroupsResult(TerminologyResult):
    witnesses: int
    fragment_below: int
    majority: PackedArray
    # Sorted by descending number of characteristic readings.
    groups: tuple[Group, ...]

    def format_summary(self) -> list[str]:
        if not self.groups:
            return self.translate_sentences(
                "No group was found: too few witnesses are nearer to one another than to the majority text.",
                "Try a smaller group size, or name the witnesses that represent the majority text.",
            )
        grouped_count = sum(len(group.core) for group in self.groups)
        count_text = "one group" if len(self.groups) == 1 else f"{len(self.groups):,} groups"
        return self.translate_sentences(
            f"{grouped_count:,} of {self.witnesses:,} witnesses fall into {count_text}.",
            "Any two core members agree more with each other than either does with the majority text.",
            "The fringe are close relatives of some of the core, or fit another core better.",
            "A group with few characteristic readings may be chance, and witnesses that simply follow the "
            "majority text form none.",
        )

    def to_table(self) -> Table:
        rows = [
            (number, siglum, role, close_count, len(group.core))
            for number, group in enumerate(self.groups, start=1)
            for role, members in (
                ("core", dict.fromkeys(group.core, len(group.core) - 1)),
                ("fringe", group.fringe),
                ("fragment", group.fragments),
            )
            for siglum, close_count in members.items()
        ]
        return Table(("group", "witness", "role", "close_to", "core_size"), rows)

    def build_report(self) -> list[str | Table]:
        return [
            f"Group {number}: {' '.join(group.core)}\n"
            f"  agreement {group.agreement:.1%}, with the majority text {group.majority_agreement:.1%}; "
            f"characteristic {self.vocabulary.readings}: {len(group.readings)}\n"
            f"  fringe: {' '.join(group.fringe) or 'none'}"
            for number, group in enumerate(self.groups, start=1)
        ]

    def as_json(self) -> Json:
        groups = [
            group.model_dump(mode="json", exclude={"pairs", "with_majority", "readings"})
            | dict(zip(("agree", "shared"), group.pairs.array.tolist(), strict=True))
            | {"readings": [reading._asdict() for reading in group.readings]}
            for group in self.groups
        ]
        return {"fragment_below": self.fragment_below, "groups": groups}


def _build_result(problem: Problem[GroupOptions], outcomes: Sequence[Json], monitor: Monitor) -> GroupsResult:
    matrix, options = problem.matrix, problem.parameters
    majority = compute_majority_text(matrix, options.majority_of)
    relatedness = compute_relatedness(matrix, majority, options.fragment_below)
    cores = find_core_groups(relatedness, options.smallest)
    groups = []
    for index, core in enumerate(cores):
        monitor(index / len(cores))
        groups.append(build_group(matrix, majority, relatedness, core))
    return GroupsResult(
        kind=matrix.collation.kind,
        witnesses=len(matrix.sigla),
        fragment_below=relatedness.fragment_threshold,
        majority=PackedArray.from_array(majority),
        groups=tuple(sorted(groups, key=lambda group: -len(group.readings))),
    )


def _describe_methods(options: GroupOptions, result: GroupsResult) -> str:
    return (
        "Following Spencer, Wachtel and Howe (2002), two witnesses were close relatives when each agreed "
        f"more with the other than with the majority text. {options.describe_majority()} Witnesses were "
        "joined by average linkage for as long as all members stayed close relatives over at least "
        f"{result.fragment_below:,} shared units, and cores of {options.smallest} or more were kept. A "
        "characteristic reading is a non-majority reading of more than half of the extant core and less than "
        "a quarter of the other extant witnesses."
    )


ANALYSIS = Analysis(
    name="groups",
    title="Groups of witnesses",
    purpose="Which witnesses form families, and which readings mark each family?",
    parameters=GroupOptions,
    result=GroupsResult,
    build_result=_build_result,
    describe_methods=_describe_methods,
    check_problem=check_comparable,
)
