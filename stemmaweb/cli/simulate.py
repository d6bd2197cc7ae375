"""The `simulate` command."""

import argparse
from pathlib import Path
from typing import Any

from analysis.errors import InputError
from analysis.formats import tei
from analysis.simulate import Simulation, simulate
from stemmaweb.cli import arguments, output


def add_command(command_name: str, subparsers: Any) -> None:
    description = "Simulate a tradition copied down a known stemma."
    parser = subparsers.add_parser(command_name, help=description, description=description)
    help_text = "The TEI collation to write. The true stemma goes beside it, as .nwk and .dot."
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="FILE", help=help_text)
    arguments.add_seed_argument(parser)
    arguments.add_option_arguments(parser, "settings", Simulation)
    parser.set_defaults(run=_run_command)


def _run_command(args: argparse.Namespace) -> None:
    if args.output.suffix.lower() not in ("", ".xml", ".tei"):
        raise InputError(
            f'--output must end in .xml or .tei, got "{args.output}". '
            "A simulation is written as TEI; use `convert` for other formats."
        )
    simulated_tradition = simulate(arguments.parse_options(args, Simulation), args.seed)
    stem = args.output.with_suffix("")
    content_by_path = {
        args.output: tei.write_tei(simulated_tradition.collation),
        Path(f"{stem}.stemma.nwk"): simulated_tradition.stemma_newick().encode(),
        Path(f"{stem}.stemma.dot"): simulated_tradition.stemma_dot().encode(),
    }
    for path, content in content_by_path.items():
        output.write_file(path, content)
        output.print_line(f"Wrote {path}")
