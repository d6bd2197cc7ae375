"""The `reproduce` command, which recomputes a downloaded result."""

import argparse
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Any

from analysis.formats.reader import add_filename_to_errors, load_sources
from analysis.framework.reproduction import reproduce_result
from stemmaweb.cli import arguments, output

COMMAND_DESCRIPTION = "Compute a result again from its zip, and compare it with the stored one."
MAX_LISTED_DIFFERENCES = 10


def add_command(command_name: str, subparsers: Any) -> None:
    parser = subparsers.add_parser(command_name, help=COMMAND_DESCRIPTION, description=COMMAND_DESCRIPTION)
    parser.add_argument("file", type=Path, metavar="FILE.zip", help="From a result's page.")
    arguments.add_jobs_argument(parser)
    parser.set_defaults(run=_run_command)


def _run_command(args: argparse.Namespace) -> None:
    [source] = load_sources([args.file])
    with add_filename_to_errors(source.name), output.show_progress_bar() as monitor:
        manifest, differences = reproduce_result(source.content, jobs=args.jobs, monitor=monitor)
    if not differences:
        output.print_line(f"Reproduced: {manifest.analysis} gives the stored result.")
        return
    output.print_line(f"Not reproduced. Differences from the stored result: {len(differences):,}.")
    for difference in differences[:MAX_LISTED_DIFFERENCES]:
        output.print_line(f"  {difference}")
    recorded_versions = ", ".join(
        f"{package_name} {package_version}" for package_name, package_version in manifest.versions.items()
    )
    output.print_line(
        f"It was computed with {recorded_versions}. This is stemmarium {version('stemmarium')}."
    )
    if manifest.parameters.get("time_limit"):
        output.print_line(
            "It had a time limit, so the speed of the computer may have decided where it stopped."
        )
    sys.exit(1)
