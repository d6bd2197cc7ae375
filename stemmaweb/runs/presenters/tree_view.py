"""Derives the displayed tree from a result's tree and the query parameters.

`root` roots it on a witness, `node` at a node, and `above` on a node's parent edge. `layout`, `lengths`,
`method` and `fold` control the drawing. Node ids are always the node indices of the result's tree.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from django.utils.functional import cached_property

from analysis.errors import InputError
from analysis.model.matrix import MISSING, Matrix
from analysis.model.sigla import get_siglum_sort_key
from analysis.trees.reconstruction import (
    METHOD_LABELS,
    Reconstruction,
    ReconstructionMethod,
    reconstruct_ancestral_states,
)
from analysis.trees.stemma import assign_node_names, promote_extant_ancestors
from analysis.trees.tree import Tree
from stemmaweb.core.cache import memoize
from stemmaweb.figures.tree_layout import LAYOUTS
from stemmaweb.runs.presenters import ResultView
from stemmaweb.runs.services import load_problem

# About 8 bytes per node and unit: the state, two change flags and the alternative states.
_reconstruct_cached = memoize(300, lambda reconstruction: 8 * reconstruction.states.size)(
    reconstruct_ancestral_states
)


class DisplayOptions(NamedTuple):
    """Properties of a result's tree that affect its display."""

    layout: str = "rectangular"
    # Lengths are the displayed reconstruction's change counts; the stemma layout contracts zero lengths.
    has_change_lengths: bool = False
    # The tree is valid only for its root witness, so it cannot be rerooted at a node or edge.
    has_fixed_root: bool = False
    # The names of lost manuscripts, by node.
    node_names: Mapping[int, str] = {}
    # (source node, target node)
    contamination_edges: Sequence[tuple[int, int]] = ()


DEFAULT_DISPLAY_OPTIONS: DisplayOptions = DisplayOptions()


class TreeSpec(NamedTuple):
    tree: Tree
    # A siglum, or None if the tree is already rooted.
    default_root: str | None
    display_options: DisplayOptions = DEFAULT_DISPLAY_OPTIONS


class TreeDisplay:
    def __init__(self, view: ResultView, tree_spec: TreeSpec) -> None:
        self.view, self.display_options = view, tree_spec.display_options
        self.layout = (
            name if (name := view.query.get("layout", "")) in LAYOUTS else self.display_options.layout
        )
        self.method: ReconstructionMethod = next(
            (name for name in METHOD_LABELS if name == view.query.get("method")), "minf"
        )
        self.root_siglum = view.query.get("root") or tree_spec.default_root
        self.node_count = len(tree_spec.tree.parents)
        self.rooted_tree, self.rooted_node_ids, self.root_kind = self._reroot_tree(tree_spec.tree)
        # `source_nodes` maps each node of `tree` to the node of `rooted_tree` whose parent edge it has.
        self.tree, self.source_nodes = self.rooted_tree, list(range(len(self.rooted_node_ids)))
        if self.display_options.has_change_lengths:
            self.tree = replace(self.tree, lengths=self.reconstruction.lengths)
            if self.layout == "stemma":
                coverages = (self.matrix.states != MISSING).mean(axis=0).tolist()
                coverage_by_siglum = dict(zip(self.matrix.sigla, coverages, strict=True))
                self.tree, self.source_nodes = promote_extant_ancestors(self.tree, coverage_by_siglum)
        self.node_ids = [self.rooted_node_ids[source] for source in self.source_nodes]
        self.node_by_id = {node_id: node for node, node_id in enumerate(self.node_ids)}
        explicit_names = {
            self.node_by_id[node_id]: name
            for node_id, name in self.display_options.node_names.items()
            if node_id in self.node_by_id
        }
        self.node_names = assign_node_names(self.tree, explicit_names, tree_spec.tree.members[0])

    @cached_property
    def rank_by_siglum(self) -> dict[str, int]:
        """The index of each witness in the customary order of sigla."""
        return {
            siglum: rank
            for rank, siglum in enumerate(sorted(self.rooted_tree.members[0], key=get_siglum_sort_key))
        }

    def list_members(self, node: int) -> list[str]:
        return sorted(self.tree.members[node], key=self.rank_by_siglum.__getitem__)

    @cached_property
    def matrix(self) -> Matrix:
        return load_problem(self.view.run).matrix

    @cached_property
    def reconstruction(self) -> Reconstruction:
        root_node = self.rooted_tree.labels.index(self.root_siglum) if self.root_kind == "witness" else 0
        return _reconstruct_cached(
            Tree(self.rooted_tree.parents, self.rooted_tree.labels), self.matrix, self.method, root_node
        )

    @cached_property
    def text_source_nodes(self) -> list[int]:
        """For each node, the node of `rooted_tree` that supplies its text; for a witness, its own."""
        node_by_label = {
            label: node for node, label in enumerate(self.rooted_tree.labels) if label is not None
        }
        return [
            node_by_label.get(label or "", source)
            for label, source in zip(self.tree.labels, self.source_nodes, strict=True)
        ]

    @cached_property
    def collapsed_nodes(self) -> set[int]:
        requested_ids = self.view.query.get("fold", "").split(".")
        return {
            node
            for node, node_id in enumerate(self.node_ids)
            if str(node_id) in requested_ids and node and self.tree.children[node]
        }

    @property
    def has_polytomies(self) -> bool:
        """False for a tree displayed with its own root: polytomies in an editor's stemma are intended."""
        node_children = enumerate(self.rooted_tree.children)
        return self.root_kind != "own" and any(
            len(children) + bool(node) > 3 for node, children in node_children
        )

    def parse_node(self, parameter_name: str) -> int | None:
        """Return the node whose id is in the query parameter `parameter_name`, or None if it is absent."""
        if not self.view.query.get(parameter_name):
            return None
        node_id = self.view.parse_integer(parameter_name, 0, 0, self.node_count)
        if node_id not in self.node_by_id:
            raise InputError(f"This tree has no node {node_id}.")
        return self.node_by_id[node_id]

    def _reroot_tree(self, tree: Tree) -> tuple[Tree, list[int], str]:
        """Return the rerooted tree, its node ids, and the root kind: "edge", "fork", "witness" or "own"."""
        view, last_node = self.view, len(tree.parents) - 1
        if self.root_siglum is not None and self.root_siglum not in tree.labels:
            raise InputError(f"This tree has no witness “{self.root_siglum}”.")
        if view.query.get("above") and not self.display_options.has_fixed_root:
            return *tree.reroot_at_edge(view.parse_integer("above", 1, 1, last_node)), "edge"
        if view.query.get("node") and not self.display_options.has_fixed_root:
            node, root_kind = view.parse_integer("node", 0, 0, last_node), "fork"
        elif self.root_siglum is None:
            return tree, list(range(last_node + 1)), "own"
        else:
            node, root_kind = tree.labels.index(self.root_siglum), "witness"
        return *tree.reroot_at_node(node if tree.children[node] else tree.parents[node]), root_kind
