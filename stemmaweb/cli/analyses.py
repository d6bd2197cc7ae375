"""One command for each registered analysis."""

import argparse
import sys
from typing import Any

from analysis.core.table import Table
from analysis.core.terminology import VOCABULARIES
from analysis.errors import InputError
from analysis.formats.reader import add_filename_to_errors, load_sources
from analysis.formats.spreadsheet import format_csv
from analysis.framework.declaration import COMPILING_MESSAGE, Analysis, Problem
from analysis.framework.registry import find_analysis
from analysis.framework.runner import solve_problem
from analysis.model.matrix import apply_selection
from analysis.model.selection import Selection
from stemmaweb.cli import arguments, output
lazy from analysis.core.compile_events import install_compilation_listener


def add_command(command_name: str, subparsers: Any) -> None:
    analysis = find_analysis(command_name)
    parser = subparsers.add_parser(command_name, help=analysis.purpose, description=analysis.purpose)
    parser.set_defaults(run=_run_command, analysis=analysis, seed=1, jobs=1)
    arguments.add_file_arguments(parser)
    if analysis.seeded:
        arguments.add_seed_argument(parser)
    if analysis.partitioning:
        arguments.add_jobs_argument(parser)
    format_group = parser.add_mutually_exclusive_group()
    format_group.add_argument("--json", action="store_true", help="Write the result as JSON.")
    format_group.add_argument("--csv", action="store_true", help="Write the result's table as CSV.")
    arguments.add_option_arguments(parser, "settings", analysis.parameters)
    arguments.add_option_arguments(parser, "selection", Selection)


def _run_on_native_file(args: argparse.Namespace, parameters: Any, selection: Selection) -> Any:
    """Run the analysis on its own input format, or return None if the input is not in such a format."""
    if not args.analysis.from_file or len(args.files) > 1:
        return None
    [source] = load_sources(args.files)
    answers = arguments.parse_answers(args)
    with add_filename_to_errors(source.name), output.show_progress_bar() as monitor:
        result = args.analysis.from_file(source.content, answers, parameters, args.seed, monitor)
        if result is not None and selection != Selection():
            raise InputError("This is no collation, so nothing can be selected in it.")
    args.choose = [f"{question}={answer}" for question, answer in answers.items()]
    return result


def _load_kernels(analysis: Analysis[Any, Any], problem: Problem[Any]) -> None:
    if analysis.warm_up:
        # Validate first, so that invalid input is reported without waiting for compilation.
        if analysis.check_problem:
            analysis.check_problem(problem)
        with install_compilation_listener(lambda: print(f"note: {COMPILING_MESSAGE}", file=sys.stderr)):
            analysis.warm_up()


def _run_command(args: argparse.Namespace) -> None:
    parameters = arguments.parse_options(args, args.analysis.parameters)
    selection = arguments.parse_options(args, Selection)
    simulation_notes, vocabulary = [], VOCABULARIES["text"]
    if (result := _run_on_native_file(args, parameters, selection)) is None:
        import_result = arguments.read_input_files(args)
        problem = Problem(apply_selection(import_result.collation, selection), parameters, args.seed)
        _load_kernels(args.analysis, problem)
        with output.show_progress_bar() as monitor:
            result = solve_problem(args.analysis, problem, jobs=args.jobs, monitor=monitor)
        output.print_import_notices(import_result)
        simulation_notes = ["The data are simulated."] if import_result.collation.simulated else []
        vocabulary = VOCABULARIES[import_result.collation.kind]
    if args.json:
        output.print_json(result.as_json())
    elif args.csv:
        sys.stdout.write(format_csv(result.to_table()))
    else:
        output.print_paragraph(" ".join(simulation_notes + result.format_summary()))
        for section in result.build_report():
            output.print_line()
            if isinstance(section, Table):
                output.print_table(section._replace(header=[*map(vocabulary.translate_text, section.header)]))
            else:
                output.print_line(section)
