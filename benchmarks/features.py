"""Measure the wall time of every feature through every interface, and print a table, slowest first.

    python -m benchmarks.features [FILE...] [--features nj,read] [--interfaces page,api] [--sizes 200x800]

Analyses use their default settings. It starts its own server, and needs Linux and an idle machine.
An analysis that reaches the timeout is cancelled; through the API, its time is estimated from its progress.
"""

import argparse
import math
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import analysis
from analysis.framework.registry import ANALYSIS_MODULES, find_analysis
from analysis.model.matrix import apply_selection
from benchmarks.inputs import (
    Dataset,
    add_arguments,
    build_required_parameters,
    load_datasets,
    make_choice_list_parser,
    print_markdown_table,
)
from benchmarks.interfaces import (
    ApiInterface,
    CommandLineInterface,
    FeatureFailedError,
    FeatureTimeoutError,
    Interface,
    LibraryInterface,
    WebInterface,
)
from benchmarks.upload import get_cpu_seconds
from tests.browser.live_server import LiveServer

EXPORT_FORMATS = {f"export-{target}": target for target in ("tei", "nexus", "csv", "xlsx")}
FEATURES = ["read", *EXPORT_FORMATS, *ANALYSIS_MODULES]
INTERFACE_LABELS = {"api": "API", "page": "Page", "command": "Command line", "library": "Library"}


class Timing(NamedTuple):
    seconds: float
    label: str


def time_call(function: Callable[[], None]) -> Timing:
    start_time = time.perf_counter()
    try:
        function()
    except FeatureTimeoutError as error:
        elapsed_seconds = time.perf_counter() - start_time
        if error.progress:
            return Timing(elapsed_seconds / error.progress, f"about {elapsed_seconds / error.progress:,.0f}")
        return Timing(elapsed_seconds, f"over {elapsed_seconds:.0f}")
    except FeatureFailedError as error:
        print(error, file=sys.stderr)
        return Timing(math.inf, "failed")
    seconds = time.perf_counter() - start_time
    return Timing(seconds, f"{seconds:.{1 if seconds >= 1 else 2}f}")


def open_interfaces(args: argparse.Namespace, directory: Path, stack: ExitStack) -> dict[str, Interface]:
    server = LiveServer(directory)
    if {"api", "page"} & set(args.interfaces):
        server.start_services(args.workers)
        stack.callback(server.stop_services)
        # Wait until the workers have loaded their kernels and are idle.
        cpu_seconds = -1.0
        while get_cpu_seconds(server) - cpu_seconds > 0.2:
            cpu_seconds = get_cpu_seconds(server)
            time.sleep(1)
    factories: dict[str, Callable[[], Interface]] = {
        "api": partial(ApiInterface, server),
        "page": partial(WebInterface, server),
        "command": partial(CommandLineInterface, directory, args.workers),
        "library": partial(LibraryInterface, directory, args.workers),
    }
    return {name: factories[name]() for name in args.interfaces}


def benchmark_features(
    dataset: Dataset, path: Path, interfaces: dict[str, Interface], args: argparse.Namespace
) -> Iterator[tuple[str, list[Timing]]]:
    read_timings = [time_call(partial(interface.read_collation, path)) for interface in interfaces.values()]
    matrix = apply_selection(dataset.collation)
    for feature in args.features:
        timings = read_timings if feature == "read" else []
        for interface in list(interfaces.values())[len(timings) :]:
            if timings and args.once_over < timings[0].seconds < math.inf:
                timings.append(Timing(0, "–"))
            elif feature in EXPORT_FORMATS:
                timings.append(time_call(partial(interface.export_collation, EXPORT_FORMATS[feature])))
            else:
                parameters = build_required_parameters(feature, matrix)
                timings.append(time_call(partial(interface.run_analysis, feature, parameters, args.time_out)))
        print(dataset.name, feature, *(timing.label for timing in timings), sep=" | ", file=sys.stderr)
        yield feature, timings


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add_arguments(parser, FEATURES, "200x800,200x8000,600x400")
    parser.add_argument(
        "--interfaces",
        type=make_choice_list_parser([*INTERFACE_LABELS]),
        default=[*INTERFACE_LABELS],
        metavar="A,B",
    )
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--time-out", type=float, default=10, metavar="S", help="default: %(default)s")
    parser.add_argument(
        "--once-over",
        type=float,
        default=2,
        metavar="S",
        help="a feature that takes longer goes through the first interface only; default: %(default)s",
    )
    args = parser.parse_args()
    for name in ANALYSIS_MODULES.keys() & args.features:
        if compile_kernels := find_analysis(name).warm_up:
            compile_kernels()
    rows = []
    with ExitStack() as stack:
        directory = Path(stack.enter_context(TemporaryDirectory()))
        interfaces = open_interfaces(args, directory, stack)
        for dataset in load_datasets(args):
            if not (path := dataset.path):
                analysis.write(dataset.collation, path := directory / "simulated.xml")
            for feature, timings in benchmark_features(dataset, path, interfaces, args):
                rows.append((max(timings), [feature, dataset.name, *(timing.label for timing in timings)]))
    header = ["Feature", "Input", *(INTERFACE_LABELS[name] for name in interfaces)]
    print_markdown_table(header, (row for _, row in sorted(rows, reverse=True)))


if __name__ == "__main__":
    main()
