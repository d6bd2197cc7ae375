"""Datasets, command-line options and table output shared by the benchmarks."""

import argparse
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from analysis.agreement.clustering import compute_distances, find_clusters
from analysis.agreement.counting import count_pairs
from analysis.formats.reader import read_files
from analysis.model.collation import Collation
from analysis.model.matrix import Matrix
from analysis.simulate import Simulation, simulate

MEDIAN_GROUP_SIZE = 8


class Dataset(NamedTuple):
    name: str
    collation: Collation
    # None for a simulated tradition.
    path: Path | None = None


def make_choice_list_parser(choices: Sequence[str]) -> Callable[[str], list[str]]:
    def parse_choices(text: str) -> list[str]:
        if invalid_values := set(values := text.split(",")) - set(choices):
            raise argparse.ArgumentTypeError(f"{min(invalid_values)} is not one of {', '.join(choices)}")
        return values

    return parse_choices


def add_arguments(parser: argparse.ArgumentParser, features: list[str], sizes: str) -> None:
    parser.add_argument("files", nargs="*", type=Path, help="real collations, instead of simulated ones")
    parser.add_argument("--features", type=make_choice_list_parser(features), default=features, metavar="A,B")
    parser.add_argument("--sizes", default=sizes, help="witnesses x units; default: %(default)s")
    parser.add_argument("--seed", type=int, default=2027, help="of the simulated traditions")
    parser.add_argument("--contamination", type=float, default=0.2)
    parser.add_argument("--lacunae", type=float, default=0.1)


def load_datasets(args: argparse.Namespace) -> Iterator[Dataset]:
    for path in args.files:
        yield Dataset(path.name, read_files([path]).collation, path)
    for size in () if args.files else args.sizes.split(","):
        witness_count, unit_count = map(int, size.split("x"))
        settings = Simulation(
            witnesses=witness_count, units=unit_count, contamination=args.contamination, lacunae=args.lacunae
        )
        yield Dataset(f"{witness_count:,} x {unit_count:,}", simulate(settings, seed=args.seed).collation)


def build_required_parameters(name: str, matrix: Matrix) -> dict[str, Any]:
    """Return values for the parameters of the analysis `name` that have no usable default."""
    if name == "median":
        # The witnesses that agree most with the most complete one.
        pair_counts = count_pairs(matrix.states)
        nearest_indices = np.argsort(
            -pair_counts.agree[pair_counts.shared.diagonal().argmax()], kind="stable"
        )
        return {"group": tuple(matrix.sigla[witness] for witness in nearest_indices[:MEDIAN_GROUP_SIZE])}
    if name == "score":
        order = [
            member
            for cluster in find_clusters(compute_distances(count_pairs(matrix.states)))
            for member in cluster
        ]
        return {"stemma": _build_balanced_newick([matrix.sigla[witness] for witness in order]) + ";"}
    return {}


def _build_balanced_newick(sigla: list[str]) -> str:
    if midpoint := len(sigla) // 2:
        return f"({_build_balanced_newick(sigla[:midpoint])},{_build_balanced_newick(sigla[midpoint:])})"
    return "'" + sigla[0].replace("'", "''") + "'"


def print_markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(f"| {' | '.join(header)} |\n|{' --- |' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
