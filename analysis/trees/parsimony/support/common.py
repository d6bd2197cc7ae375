"""Options, fragment exclusion and table helpers shared by the support analyses."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import compress
from weakref import WeakKeyDictionary

from pydantic import Field

from analysis.core.formatting import format_count, format_truncated_list
from analysis.core.options import Options
from analysis.core.terminology import Vocabulary
from analysis.framework.declaration import Problem
from analysis.framework.option_fields import join_list
from analysis.model.matrix import MISSING, Matrix
from analysis.model.sigla import get_siglum_sort_key
from analysis.trees.tree import Tree


class SupportOptions(Options):
    keep_fragments: bool = Field(
        False,
        title="Keep the fragments",
        description="Witnesses that lack more than half of the units are otherwise left out, because one "
        "that fits in many places takes away the support of every group between them.",
    )


_filtered_matrix_cache: WeakKeyDictionary[Matrix, Matrix] = WeakKeyDictionary()


def iter_smaller_sides(tree: Tree) -> Iterator[tuple[int, int, str]]:
    """Yield (node, witness count, comma-separated sigla) for the smaller side of each inner branch."""
    member_sets = [set(members) for members in tree.members]
    rank_by_siglum = {
        siglum: index for index, siglum in enumerate(sorted(member_sets[0], key=get_siglum_sort_key))
    }
    for node in range(1, len(member_sets)):
        if tree.children[node]:
            side = min(member_sets[node], member_sets[0] - member_sets[node], key=len)
            yield node, len(side), join_list(sorted(side, key=rank_by_siglum.__getitem__))


def find_fragments(matrix: Matrix) -> tuple[str, ...]:
    """Return the sigla of witnesses extant at fewer than half of the units, most fragmentary first."""
    extant_counts = (matrix.states != MISSING).sum(axis=0).tolist()
    sorted_counts = sorted(zip(extant_counts, matrix.sigla, strict=True))
    return tuple(siglum for count, siglum in sorted_counts if 2 * count < len(matrix.units))


def find_excluded_fragments[P: SupportOptions](problem: Problem[P]) -> tuple[str, ...]:
    """Return the fragments to exclude: none if `keep_fragments` is set or too few witnesses would remain."""
    fragments, witness_count = find_fragments(problem.matrix), len(problem.matrix.sigla)
    return (
        ()
        if problem.parameters.keep_fragments or witness_count - len(fragments) < max(witness_count / 2, 4)
        else fragments
    )


def exclude_fragments[P: SupportOptions](problem: Problem[P]) -> Problem[P]:
    """Return `problem` without the witnesses from `find_excluded_fragments`."""
    matrix = problem.matrix
    if not (fragments := set(find_excluded_fragments(problem))):
        return problem
    # Reuse one Matrix object, so that all parts hit the cache of `prepare_matrix`.
    if matrix not in _filtered_matrix_cache:
        witness_mask, full_collation = [siglum not in fragments for siglum in matrix.sigla], matrix.collation
        column_mapping = {
            old_index: new_index
            for new_index, old_index in enumerate(compress(range(len(witness_mask)), witness_mask))
        }
        witnesses = tuple(compress(full_collation.witnesses, witness_mask))
        _filtered_matrix_cache[matrix] = replace(
            matrix,
            collation=replace(
                full_collation, witnesses=witnesses, cells=full_collation.cells.compress(witness_mask, axis=1)
            ),
            states=matrix.states.compress(witness_mask, axis=1),
            candidates={
                (unit, column_mapping[witness]): states
                for (unit, witness), states in matrix.candidates.items()
                if witness_mask[witness]
            },
        )
    return replace(problem, matrix=_filtered_matrix_cache[matrix])


def format_fragment_notes(
    fragments: tuple[str, ...], excluded_sigla: tuple[str, ...], vocabulary: Vocabulary
) -> list[str]:
    reason = "A fragment that fits in many places takes away the support of every group between them."
    if excluded_sigla:
        exclusion_text = _format_exclusion(excluded_sigla, format_truncated_list(excluded_sigla), vocabulary)
        return [f"{exclusion_text} {reason} The figures are for the other {vocabulary.witnesses} alone."]
    fragments_text = (
        f"These {vocabulary.witnesses} lack most of the {vocabulary.units}: "
        f"{format_truncated_list(fragments)}."
    )
    return [f"{reason} {fragments_text}"] if fragments else []


def describe_exclusions(excluded_sigla: tuple[str, ...], vocabulary: Vocabulary) -> str:
    return (
        f" {_format_exclusion(excluded_sigla, ', '.join(excluded_sigla), vocabulary)}"
        if excluded_sigla
        else ""
    )


def _format_exclusion(excluded_sigla: tuple[str, ...], names: str, vocabulary: Vocabulary) -> str:
    witnesses_text = format_count(len(excluded_sigla), vocabulary.witness, vocabulary.witnesses)
    verb = "was" if len(excluded_sigla) == 1 else "were"
    return (
        f"{witnesses_text} {vocabulary.extant} at fewer than half of the {vocabulary.units} ({names}) "
        f"{verb} left out."
    )
