"""The `inspect` and `convert` commands."""

import argparse
from pathlib import Path
from typing import Any

from analysis.core.table import Table
from analysis.core.terminology import VOCABULARIES
from analysis.errors import InputError
from analysis.formats.reader import disable_garbage_collection
from analysis.model.matrix import apply_selection
from analysis.model.selection import Selection
from stemmaweb.cli import arguments, output
lazy from analysis.formats.export import export_collation
lazy from analysis.formats.writer import FORMATS, infer_format_from_path


def add_command(command_name: str, subparsers: Any) -> None:
    descriptions = {
        "inspect": "Show how a collation is read.",
        "convert": "Write a collation in another format.",
    }
    parser = subparsers.add_parser(
        command_name, help=descriptions[command_name], description=descriptions[command_name]
    )
    arguments.add_file_arguments(parser)
    if command_name == "inspect":
        parser.add_argument("--json", action="store_true", help="Write JSON.")
        parser.set_defaults(run=_inspect_collation)
    else:
        parser.add_argument(
            "-o", "--output", type=Path, required=True, metavar="OUT", help="The file to write."
        )
        parser.add_argument("--to", choices=list(FORMATS), help="Default: by the ending of OUT.")
        arguments.add_option_arguments(parser, "selection", Selection)
        parser.set_defaults(run=_convert_collation)


@disable_garbage_collection()
def _inspect_collation(args: argparse.Namespace) -> None:
    import_result = arguments.read_input_files(args)
    collation = import_result.collation
    sigla = [witness.siglum for witness in collation.witnesses if not witness.layer]
    layer_sigla = [witness.siglum for witness in collation.witnesses if witness.layer]
    undeclared_sigla = [
        witness.siglum for witness in collation.witnesses if not (witness.layer or witness.declared)
    ]
    unit_count_by_class = apply_selection(collation, Selection(min_extant=0)).count_unit_classes()
    variable_unit_count = len(collation.units) - unit_count_by_class["constant"]
    if args.json:
        questions = [
            question._asdict() | {"answers": dict(question.answers)} for question in import_result.questions
        ]
        output.print_json(
            {
                "format": import_result.format,
                "simulated": collation.simulated,
                "counts": {
                    "witnesses": len(sigla),
                    "declared": len(sigla) - len(undeclared_sigla),
                    "undeclared": len(undeclared_sigla),
                    "layers": len(layer_sigla),
                },
                "witnesses": sigla,
                "declared": [siglum for siglum in sigla if siglum not in undeclared_sigla],
                "undeclared": undeclared_sigla,
                "layers": layer_sigla,
                "units": len(collation.units),
                "varying": variable_unit_count,
                **unit_count_by_class,
                "warnings": [str(notice) for notice in import_result.notices],
                "questions": questions,
            }
        )
        return
    output.print_paragraph(f"{import_result.format}{', simulated' if collation.simulated else ''}")
    vocabulary = VOCABULARIES[collation.kind]
    output.print_paragraph(f"{len(sigla):,} {vocabulary.witnesses}: {' '.join(sigla)}")
    if undeclared_sigla:
        declared_count = len(sigla) - len(undeclared_sigla)
        output.print_paragraph(
            f"{declared_count:,} are declared; these are not: {' '.join(undeclared_sigla)}"
        )
    if layer_sigla:
        output.print_paragraph(f"{len(layer_sigla):,} other hands: {', '.join(layer_sigla)}")
    formatted_counts = ", ".join(f"{count:,} {name}" for name, count in unit_count_by_class.items())
    output.print_paragraph(
        f"{len(collation.units):,} {vocabulary.units}, of which {variable_unit_count:,} vary: "
        f"{formatted_counts}"
    )
    for notice in import_result.notices:
        output.print_paragraph(f"Warning: {notice}")
    for question in import_result.questions:
        output.print_line()
        output.print_paragraph(f"{question.prompt} {question.effect}")
        rows = [
            (f"{question.key}={value}", label + (" (chosen)" if value == question.chosen else ""))
            for value, label in question.answers
        ] or [(f"{question.key}=A,B,...", question.chosen or "(none given)")]
        output.print_table(Table(("--choose", "Meaning"), rows))


@disable_garbage_collection()
def _convert_collation(args: argparse.Namespace) -> None:
    if args.output.resolve() in (Path(file).resolve() for file in args.files):
        raise InputError(f'--output must differ from the input files, got "{args.output}".')
    format_name = args.to or infer_format_from_path(args.output)
    selection = arguments.parse_options(args, Selection)
    import_result = arguments.read_input_files(args)
    content = export_collation(
        import_result.collation, format_name, selection if selection.model_fields_set else None
    )
    output.write_file(args.output, content)
    output.print_import_notices(import_result)
