"""Arguments shared by several commands, and arguments derived from an `Options` class."""

import argparse
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from analysis.core.formatting import format_truncated_list
from analysis.core.options import Options
from analysis.errors import InputError
from analysis.formats.import_types import AmbiguousInputError, ImportResult, Question
from analysis.formats.reader import read_files
from analysis.framework.option_fields import OptionField, list_option_fields, read_document
from analysis.framework.registry import MAX_SEED
from stemmaweb.core.integers import parse_integer

# Keyed by the attribute names of pydantic's numeric constraints.
_BOUND_LABELS = {"gt": "greater than", "ge": "at least", "lt": "less than", "le": "at most"}


def make_integer_parser(minimum: int, maximum: int) -> Callable[[str], int]:
    def parse_argument(text: str) -> int:
        if (value := parse_integer(text, minimum, maximum)) is None:
            raise argparse.ArgumentTypeError(f'must be an integer from {minimum} to {maximum}, got "{text}"')
        return value

    return parse_argument


def add_jobs_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--jobs",
        type=make_integer_parser(1, 256),
        default=min(os.cpu_count() or 1, 4),
        metavar="N",
        help="Processes to use. The result does not depend on it. Default: %(default)s.",
    )


def add_seed_argument(parser: argparse.ArgumentParser) -> None:
    help_text = "The same seed gives the same result. Default: 1."
    parser.add_argument(
        "--seed", type=make_integer_parser(0, MAX_SEED), default=1, metavar="N", help=help_text
    )


def add_file_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="A collation, in one or more files.")
    parser.add_argument(
        "--choose",
        action="append",
        default=[],
        metavar="QUESTION=ANSWER",
        help="Settle a point on which the file is ambiguous. `inspect` lists the questions.",
    )


def parse_answers(args: argparse.Namespace) -> dict[str, str]:
    if malformed_choices := [choice for choice in args.choose if "=" not in choice]:
        raise InputError(f"Write --choose {malformed_choices[0]} as QUESTION=ANSWER.")
    return dict(choice.split("=", 1) for choice in args.choose)


def read_input_files(args: argparse.Namespace) -> ImportResult:
    try:
        return read_files(args.files, parse_answers(args))
    except AmbiguousInputError as error:
        attempted_choices = [
            _format_choice_hint(question)
            for question in error.questions
            if question.answers and question.chosen
        ]
        hint = f" It was read with {', '.join(attempted_choices)}." if attempted_choices else ""
        for key, _, answers, chosen_answer, _ in error.questions:
            if answers and not chosen_answer:
                hint += f" To go on, add {' or '.join(f'--choose {key}={value}' for value, _ in answers)}."
        raise InputError(error.cause + hint, file=error.file, place=error.place) from None


def _format_choice_hint(question: Question) -> str:
    alternatives = format_truncated_list(value for value, _ in question.answers if value != question.chosen)
    return f"--choose {question.key}={question.chosen} (or {alternatives})"


def add_option_arguments(parser: argparse.ArgumentParser, title: str, options_class: type[Options]) -> None:
    group = parser.add_argument_group(title)
    for field in list_option_fields(options_class):
        help_text = field.description
        argument_kwargs: dict[str, Any]
        if field.value_type is bool:
            argument_kwargs = {"action": argparse.BooleanOptionalAction if field.default else "store_true"}
        elif field.is_document:
            argument_kwargs = {"metavar": "FILE"}
        else:
            metavars = {int: "N", float: "X", tuple: "A,B,...", dict: "NAME=X,..."}
            argument_kwargs = {"metavar": metavars.get(field.value_type, "TEXT")}
            if field.choices:
                argument_kwargs = {"choices": list(field.choices), "type": field.value_type}
            if field.default not in (None, (), {}, ""):
                help_text += f" Default: {field.serialize_value(field.default)}."
        group.add_argument(
            _format_flag(field), default=None, help=help_text.replace("%", "%%"), **argument_kwargs
        )


def parse_options[OptionsT: Options](args: argparse.Namespace, options_class: type[OptionsT]) -> OptionsT:
    """Build `options_class` from the flags in `args`. An InputError names the invalid flag and its value."""
    field_by_name = {field.name: field for field in list_option_fields(options_class)}
    values = {
        name: _parse_option_value(field, text)
        for name, field in field_by_name.items()
        if (text := getattr(args, name)) is not None
    }
    try:
        return options_class.model_validate(values)
    except ValidationError as error:
        first_error = error.errors()[0]
    message = first_error["msg"].removeprefix("Value error, ").replace("Input should be", "This must be")
    if not first_error["loc"]:
        # A model validator rejected a combination of options.
        raise InputError(message)
    field = field_by_name[str(first_error["loc"][0])]
    text = getattr(args, field.name)
    if field.value_type in (int, float) and first_error["type"] != "value_error":
        description = _describe_number(field, options_class.model_fields[field.name].metadata)
        raise InputError(f'{_format_flag(field)} must be {description}, got "{text}".')
    raise InputError(message, place=f'{_format_flag(field)} "{text}"')


def _parse_option_value(field: OptionField, text: Any) -> Any:
    if field.is_document:
        return _read_document_file(text)
    try:
        return field.parse_value(text)
    except InputError as error:
        raise InputError(error.cause, place=f'{_format_flag(field)} "{text}"') from None


def _format_flag(field: OptionField) -> str:
    return "--" + field.name.replace("_", "-")


def _describe_number(field: OptionField, constraints: list[Any]) -> str:
    """Describe the values that pydantic's `constraints` allow, such as "an integer from 1 to 100"."""
    noun = "an integer" if field.value_type is int else "a number"
    bounds = {
        name: getattr(constraint, name)
        for name in _BOUND_LABELS
        for constraint in constraints
        if hasattr(constraint, name)
    }
    if bounds.keys() == {"ge", "le"}:
        return f"{noun} from {bounds['ge']} to {bounds['le']}"
    conditions = " and ".join(f"{_BOUND_LABELS[name]} {bound}" for name, bound in bounds.items())
    return f"{noun} that is {conditions}" if conditions else noun


def _read_document_file(path: str) -> str:
    try:
        with Path(path).open("rb") as file:
            return read_document(file, path)
    except OSError as error:
        raise InputError(f"{error.strerror}.", file=path) from None
