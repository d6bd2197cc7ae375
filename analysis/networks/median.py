"""The `median` analysis: a reduced median network of a small group."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np
from pydantic import Field
lazy import pygraphviz

from analysis.agreement.counting import count_pairs, find_columns
from analysis.core.formatting import format_count
from analysis.core.options import Options
from analysis.core.progress import Monitor
from analysis.core.terminology import VOCABULARIES
from analysis.errors import InputError
from analysis.framework.declaration import Analysis, Json, Problem
from analysis.framework.option_fields import join_list
from analysis.model.matrix import Matrix
from analysis.networks.buneman import (
    Bipartitions,
    MedianGraph,
    build_median_graph,
    collect_bipartitions,
    reduce_bipartitions,
)
from analysis.networks.median_result import Bipartition, MedianResult, Node
from analysis.trees.distance.pipeline import load_kernels
from analysis.trees.reconstruction import reconstruct_ancestral_states
from analysis.trees.store import TreeBlock, TreeStore
lazy from analysis.trees.distance.clustering import build_distance_tree

MAX_WITNESSES = 30
MAX_NODES = 300


class MedianOptions(Options):
    group: tuple[str, ...] = Field(
        (),
        title="Group",
        description=f"From 3 to {MAX_WITNESSES} witnesses, separated by commas; all that are selected if "
        f"empty. A network of more than {MAX_NODES} nodes cannot be read, and is refused.",
    )
    reduction: float | None = Field(
        2,
        gt=1,
        le=100,
        title="Reduction threshold",
        description="Where two divisions of the group conflict, and one has this many times the support, the "
        "weaker is taken to have arisen twice. A lower number gives a simpler network.",
    )


def _select_submatrix(problem: Problem[MedianOptions]) -> tuple[list[int], list[int]]:
    """Return the group's columns, and the rows at which every member is extant."""
    matrix, options = problem.matrix, problem.parameters
    vocabulary = VOCABULARIES[matrix.collation.kind]
    columns = sorted(find_columns(matrix, options.group or matrix.sigla))
    if not 3 <= len(columns) <= MAX_WITNESSES:
        raise InputError(
            f"A median network takes from 3 to {MAX_WITNESSES} {vocabulary.witnesses}, and this group has "
            f"{len(columns):,}. Name a group, or use NeighborNet for a whole tradition."
        )
    is_extant = matrix.states[:, columns] >= 0
    if not (rows := np.flatnonzero(is_extant.all(axis=1) & (matrix.weights > 0)).tolist()):
        raise InputError(
            f"There is no {vocabulary.unit} at which the whole group is {vocabulary.extant}. The most "
            f"fragmentary is {matrix.sigla[columns[is_extant.sum(axis=0).argmin()]]}."
        )
    return columns, rows


def _validate_problem(problem: Problem[MedianOptions]) -> None:
    _select_submatrix(problem)


def _compute_bipartitions(matrix: Matrix, columns: list[int], rows: list[int]) -> Bipartitions:
    """Derive the bipartitions. Three or more readings of a unit are linked as on a neighbour-joining tree."""
    states = matrix.states[:, columns]
    code, lengths = build_distance_tree(1 - count_pairs(states[rows]).fraction)
    sigla = tuple(matrix.sigla[column] for column in columns)
    tree = TreeStore(sigla=sigla, blocks=(TreeBlock.from_arrays(code[None], lengths[None]),)).load_tree(0)
    node_states = reconstruct_ancestral_states(tree, matrix).states
    child_states = node_states[1:, rows].T.tolist()
    parent_states = node_states[np.ix_(tree.parents[1:], rows)].T.tolist()
    links = {
        row: list(zip(*endpoint_states, strict=True))
        for row, *endpoint_states in zip(rows, parent_states, child_states, strict=True)
    }
    return collect_bipartitions(states, links)


def _lay_out_nodes(graph: MedianGraph, change_counts: Sequence[int]) -> list[tuple[float, float]]:
    layout_graph = pygraphviz.AGraph(start=1)
    layout_graph.add_nodes_from(range(len(graph.nodes)), shape="point")
    for first, second, bipartition in graph.edges:
        layout_graph.add_edge(first, second, len=math.sqrt(change_counts[bipartition]))
    layout_graph.layout("neato")
    positions = (layout_graph.get_node(node).attr["pos"].split(",") for node in range(len(graph.nodes)))
    return [(float(x), float(y)) for x, y in positions]


def _build_result(
    problem: Problem[MedianOptions], outcomes: Sequence[Json], monitor: Monitor
) -> MedianResult:
    matrix = problem.matrix
    reduction = problem.parameters.reduction
    columns, rows = _select_submatrix(problem)
    sigla, units = tuple(matrix.sigla[column] for column in columns), matrix.units
    original_bipartitions = _compute_bipartitions(matrix, columns, rows)
    reduced_bipartitions = (
        reduce_bipartitions(original_bipartitions, reduction) if reduction else original_bipartitions
    )
    bipartitions = dict(sorted(reduced_bipartitions.items(), key=lambda item: (-len(item[1]), item[0])))
    if not (graph := build_median_graph(list(bipartitions), len(columns), MAX_NODES)):
        raise InputError(
            f"The network would have more than {MAX_NODES} nodes, too many to read. Choose fewer or closer "
            f"{VOCABULARIES[matrix.collation.kind].witnesses}, lower the reduction threshold, or use "
            "NeighborNet."
        )
    counts_before, counts_after = (
        Counter(row for unit_rows in rows_by_side.values() for row in unit_rows)
        for rows_by_side in (original_bipartitions, reduced_bipartitions)
    )
    witness_nodes = list(zip(sigla, graph.node_by_witness, strict=True))
    positions = _lay_out_nodes(graph, [len(unit_rows) for unit_rows in bipartitions.values()])
    return MedianResult(
        kind=matrix.collation.kind,
        sigla=sigla,
        units=len(rows),
        left_out=int((matrix.weights > 0).sum()) - len(rows),
        parallel=len(counts_after - counts_before),
        divisions=tuple(
            Bipartition(
                tuple(siglum for bit, siglum in enumerate(sigla) if side >> bit & 1),
                tuple((units[row].key, units[row].name) for row in sorted(unit_rows)),
            )
            for side, unit_rows in bipartitions.items()
        ),
        nodes=tuple(
            Node(x, y, tuple(siglum for siglum, witness_node in witness_nodes if witness_node == node))
            for node, (x, y) in enumerate(positions)
        ),
        edges=tuple(graph.edges),
    )


def _describe_methods(options: MedianOptions, result: MedianResult) -> str:
    vocabulary = VOCABULARIES[result.kind]
    reduction_text = (
        f"A division that conflicted with one of at least {options.reduction:g} times its support was "
        "resolved into two parallel changes; no criterion of frequency was applied."
        if options.reduction
        else "The network was not reduced."
    )
    return (
        f"A median network (after Bandelt et al. 1995) of {join_list(result.sigla)} was built from the "
        f"{format_count(result.units, vocabulary.unit)}, of equal weight, at which all have one certain "
        f"{vocabulary.reading}. The {vocabulary.readings} of each were linked as on a neighbour-joining "
        f"tree of the group, and each link gave one binary division. {reduction_text}"
    )


ANALYSIS = Analysis(
    name="median",
    title="Reduced median network",
    purpose="Within one small group, which lines of descent do the readings allow?",
    parameters=MedianOptions,
    result=MedianResult,
    build_result=_build_result,
    describe_methods=_describe_methods,
    check_problem=_validate_problem,
    warm_up=load_kernels,
)
