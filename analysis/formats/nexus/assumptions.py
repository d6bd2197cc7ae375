"""Executes the NEXUS commands that define sets, weights, exclusions and character types."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from analysis.core.arrays import BoolArray
from analysis.core.limits import MAX_CELLS
from analysis.errors import InputError
from analysis.formats.assumptions import ORDERED, OTHER_COSTS, UNORDERED, Assumptions, apply_assumptions
from analysis.formats.cells import parse_weight
from analysis.formats.merge import merge_collations
from analysis.formats.nexus.commands import QUOTED_PATTERN, Block, Command, split_tokens, unquote_token
from analysis.formats.nexus.sets import SetRegistry
from analysis.formats.report import Report
from analysis.model.collation import Collation, MissingReason, deduplicate_names

COMMAND_BLOCKS = ("assumptions", "sets", "paup", "mrbayes")
_SEARCH_COMMANDS = (
    "hsearch",
    "hs",
    "bandb",
    "alltrees",
    "bootstrap",
    "jackknife",
    "nj",
    "upgma",
    "mcmc",
    "ss",
)
_DEFINITION_PATTERN = re.compile(
    rf"\s*+(\*)?\s*+({QUOTED_PATTERN}|[^\s=(]++)?\s*+(?:\(([^)]*+)\))?\s*+(?:=|(?<=\s)(?=\d))"
)
_OPTIONS_PATTERN = re.compile(rf"((?:{QUOTED_PATTERN}|[^/])*+)/?(.*)", re.DOTALL)
# PAUP* and MrBayes accept any unambiguous prefix of a command name.
_COMMAND_BY_PREFIX = {
    name[:length]: name
    for name in ("weights", "wts", "exclude", "include", "delete", "undelete", "restore", "ctype", "assume")
    for length in range(3, len(name) + 1)
}
# Set type -> (field of `Assumptions` that it sets, default value).
_FIELD_BY_SET_TYPE = {"wtset": ("weights", 1), "exset": ("excluded", False), "typeset": ("costs", UNORDERED)}
_MAX_SEARCHES = 20


class MatrixBlock(NamedTuple):
    """A DATA or CHARACTERS block and the collation parsed from it."""

    block: Block
    collation: Collation
    # In TAXLABELS order, which defines taxon numbers regardless of the row order in the matrix.
    taxa: Sequence[str]


def merge_with_assumptions(
    blocks: Sequence[Block], matrix_blocks: Sequence[MatrixBlock], report: Report
) -> Collation:
    """Concatenate the matrices and apply the commands. A unit's types are the CHARSETs that contain it."""
    if len(matrix_blocks) == 1 and not any(
        block.name in COMMAND_BLOCKS or block.find_command("eliminate") or block.find_command("options")
        for block in blocks
    ):
        return matrix_blocks[0].collation
    interpreter = _CommandInterpreter(matrix_blocks, report)
    for block in blocks:
        interpreter.run_block(block)
    units = tuple(
        unit._replace(types=tuple(interpreter.types[row])) if row in interpreter.types else unit
        for row, unit in enumerate(interpreter.collation.units)
    )
    return apply_assumptions(
        replace(interpreter.collation, units=units), interpreter.select_assumptions(), report
    )


class _CommandInterpreter:
    def __init__(self, matrix_blocks: Sequence[MatrixBlock], report: Report) -> None:
        self.collation = merge_collations([matrix_block.collation for matrix_block in matrix_blocks])
        self.types: dict[int, dict[str, None]] = {}
        self._report = report
        self._assumptions = Assumptions.create_default(self.collation)
        self._sets: dict[str, dict[str, Any]] = {
            "wtset": self._assumptions.weight_sets,
            "exset": self._assumptions.exclusion_sets,
            "typeset": {},
        }
        self._searches: dict[str, Assumptions] = {}
        self._remaining_budget = MAX_CELLS
        taxa = dict.fromkeys(
            name
            for matrix_block in matrix_blocks
            for name in matrix_block.taxa or matrix_block.collation.sigla
        )
        index_by_taxon = {name: taxon_index for taxon_index, name in enumerate(taxa)}
        self._taxa = SetRegistry("taxon", list(taxa), {})
        self._taxon_by_column = [index_by_taxon[siglum] for siglum in self.collation.sigla]
        # For each matrix: its row range in the merged collation, and its character names and sets.
        self._matrices: dict[int, tuple[slice, SetRegistry]] = {}
        self._matrix_by_title: dict[str, tuple[slice, SetRegistry]] = {}
        start = 0
        for block, collation, _ in matrix_blocks:
            rows = slice(start, start := start + len(collation.units))
            names = [unit.name for unit in collation.units]
            self._matrices[id(block)] = (
                rows,
                SetRegistry("character", names, self._build_predefined_sets(rows)),
            )
            if title := block.find_command("title"):
                self._matrix_by_title[unquote_token(title.body.strip()).lower()] = self._matrices[id(block)]
        self._rows, self._characters = self._latest_matrix = next(iter(self._matrices.values()))
        self._default_costs = UNORDERED

    def run_block(self, block: Block) -> None:
        self._latest_matrix = matrix = self._matrices.get(id(block), self._latest_matrix)
        if block.name not in COMMAND_BLOCKS and id(block) not in self._matrices:
            return
        for command in block.commands:
            if command.name == "link":
                matrix = self._matrix_by_title.get(command.settings.get("characters", "").lower(), matrix)
            self._rows, self._characters = matrix
            try:
                self._execute_command(
                    command._replace(name=_COMMAND_BY_PREFIX.get(command.name, command.name))
                )
            except InputError as error:
                answers = {"ignore": "Read the file without such commands"}
                prompt = "What of commands that cannot be carried out?"
                self._report.require_answer("commands", prompt, answers, error.cause, error.place)
                self._report.add_notice(f"Not carried out: {error.cause}", error.place)

    def select_assumptions(self) -> Assumptions:
        """Return the assumptions active at the search command, or at the end of the file if there is none."""
        if len(self._searches) < 2:
            return next(iter(self._searches.values()), self._assumptions)
        answers = {line: f"The search in line {line}" for line in self._searches}
        cause = "The file has several searches, with different weights, characters or taxa."
        return self._searches[self._report.require_answer("search", "Which search is meant?", answers, cause)]

    def _execute_command(self, command: Command) -> None:
        assumptions, rows = self._assumptions, self._rows
        match command.name:
            case "charset" | "taxset" | "wtset" | "exset" | "typeset":
                self._define_set(command)
            case "weights" | "wts":
                self._assign_values(
                    assumptions.weights[rows], _split_options(command)[0], _parse_weight_token
                )
            case "ctype":
                self._assign_values(assumptions.costs[rows], _split_options(command)[0], _parse_cost_type)
            case "exclude" | "eliminate" | "include":
                member_list, options = _split_options(command)
                _update_mask(
                    assumptions.excluded[rows],
                    self._characters.parse_members(member_list),
                    options,
                    command.name != "include",
                )
            case "delete" | "undelete" | "restore":
                member_list, options = _split_options(command)
                members = self._taxa.parse_members(member_list)[self._taxon_by_column]
                _update_mask(assumptions.deleted, members, options, command.name == "delete")
            case "options" if type_name := command.settings.get("deftype"):
                previous_costs, self._default_costs = (
                    self._default_costs,
                    _parse_cost_type(type_name, command),
                )
                assumptions.costs[rows][assumptions.costs[rows] == previous_costs] = self._default_costs
            case "assume":
                for type_name, name in command.settings.items():
                    self._activate_set(type_name, name, command)
            case "reweight":
                raise command.build_error(
                    "REWEIGHT takes its weights from trees, which the file does not hold."
                )
            case "pset" if command.settings.get("goloboff", "no").lower() != "no":
                raise command.build_error("PSET asks for implied weights, which Stemmarium does not compute.")
            case name if name in _SEARCH_COMMANDS and len(self._searches) < _MAX_SEARCHES:
                self._record_search(command.line)

    def _record_search(self, line: int) -> None:
        arrays: dict[str, Any] = {
            key: value.copy()
            for key, value in vars(self._assumptions).items()
            if isinstance(value, np.ndarray)
        }
        for previous_search in self._searches.values():
            if all((getattr(previous_search, key) == value).all() for key, value in arrays.items()):
                return
        self._searches[deduplicate_names([*self._searches, str(line)])[-1]] = replace(
            self._assumptions, **arrays
        )

    def _define_set(self, command: Command) -> None:
        if not (header_match := _DEFINITION_PATTERN.match(command.body)):
            raise command.build_error(f"{command.name.upper()} needs a name, an equals sign and a list.")
        name = unquote_token(header_match[2] or "") or "untitled"
        qualifiers = command._replace(body=header_match[3] or "").settings
        self._rows, self._characters = self._matrix_by_title.get(
            qualifiers.get("characters", "").lower(), (self._rows, self._characters)
        )
        command = command._replace(body=command.body[header_match.end() :])
        if command.name == "taxset":
            self._taxa.define_set(name, _parse_members(self._taxa, command, "vector" in qualifiers))
        elif command.name == "charset":
            members = _parse_members(self._characters, command, "vector" in qualifiers)
            self._consume_budget(int(members.sum()) * 10)
            self._characters.define_set(name, members)
            for row in (np.flatnonzero(members) + self._rows.start).tolist():
                self.types.setdefault(row, {})[name] = None
        else:
            self._consume_budget(len(self.collation.units))
            field, default_value = _FIELD_BY_SET_TYPE[command.name]
            values = np.full_like(getattr(self._assumptions, field), default_value)
            values[self._rows] = self._parse_values(values[self._rows], command, "vector" in qualifiers)
            self._sets[command.name].setdefault(name, values)[self._rows] = values[self._rows]
            if header_match[1]:
                getattr(self._assumptions, field)[self._rows] = values[self._rows]

    def _consume_budget(self, amount: int) -> None:
        """Limit total memory and time, because a short file can define many sets of all characters."""
        self._remaining_budget -= amount
        if self._remaining_budget < 0:
            raise InputError("The file defines more or larger sets of characters than the limit allows.")

    def _parse_values(self, values: np.ndarray, command: Command, is_vector: bool) -> np.ndarray:
        if command.name == "exset":
            return _parse_members(self._characters, command, is_vector)
        parse_value = _parse_weight_token if command.name == "wtset" else _parse_cost_type
        if is_vector:
            return np.array([parse_value(token, command) for token in _parse_vector(command, len(values))])
        if command.name == "typeset":
            values[:] = self._default_costs
        self._assign_values(values, command, parse_value)
        return values

    def _assign_values(
        self, values: np.ndarray, command: Command, parse_value: Callable[[str, Command], float]
    ) -> None:
        """Update `values` in place, but only if the whole command parses."""
        new_values, unassigned_mask = values.copy(), np.ones(len(values), dtype=bool)
        for token, member_list in _iter_assignments(command):
            is_remainder = member_list.body.lower() == "remainder"
            members = unassigned_mask.copy() if is_remainder else self._characters.parse_members(member_list)
            new_values[members], unassigned_mask[members] = parse_value(token, command), False
        values[:] = new_values

    def _activate_set(self, type_name: str, name: str, command: Command) -> None:
        if type_name in _FIELD_BY_SET_TYPE:
            matching_sets = [
                set_values for key, set_values in self._sets[type_name].items() if key.lower() == name.lower()
            ]
            if not matching_sets:
                raise command.build_error(
                    f"ASSUME names “{name[:60]}”, which is not a defined {type_name.upper()}."
                )
            field = _FIELD_BY_SET_TYPE[type_name][0]
            getattr(self._assumptions, field)[self._rows] = matching_sets[-1][self._rows]

    def _build_predefined_sets(self, rows: slice) -> dict[str, Callable[[], BoolArray]]:
        """Return factories for PAUP*'s predefined sets, which depend on the taxa deleted at time of use."""

        def select_cells() -> np.ndarray:
            self._consume_budget(10 * (rows.stop - rows.start))
            return self.collation.cells[rows][:, ~self._assumptions.deleted]

        def count_states() -> Iterator[tuple[np.ndarray, bool]]:
            """Yield per unit the taxon count of each single state, and whether any taxon is ambiguous."""
            for unit, row in zip(self.collation.units[rows], select_cells(), strict=True):
                counts = np.bincount(row[row >= 0], minlength=len(unit.readings))
                state_count = sum(not reading.candidates for reading in unit.readings)
                yield counts[:state_count], bool(counts[state_count:].any())

        def build_variation_mask(min_taxon_count: int) -> BoolArray:
            """Mask units with an ambiguous cell, or with two states in `min_taxon_count` or more taxa."""
            return np.array(
                [
                    has_ambiguity or (counts >= min_taxon_count).sum() > 1
                    for counts, has_ambiguity in count_states()
                ]
            )

        return {
            "constant": lambda: ~build_variation_mask(1),
            "uninf": lambda: ~build_variation_mask(2),
            "gapped": lambda: (select_cells() == MissingReason.LACUNA).any(axis=1),
            "missambig": lambda: (
                (select_cells() < 0).any(axis=1)
                | np.array([has_ambiguity for _, has_ambiguity in count_states()])
            ),
        }


def _split_options(command: Command) -> tuple[Command, str]:
    match = _OPTIONS_PATTERN.fullmatch(command.body)
    assert match, "_OPTIONS_PATTERN matches any string"
    return command._replace(body=match[1]), match[2].lower()


def _update_mask(mask: BoolArray, members: BoolArray, options: str, value: bool) -> None:
    if "only" in options:
        mask[:] = not value
    mask[members] = value


def _parse_vector(command: Command, expected_count: int) -> list[str]:
    tokens = command.body.split()
    tokens = tokens if len(tokens) == expected_count else list("".join(tokens))
    if len(tokens) != expected_count:
        raise command.build_error(
            f"{command.name.upper()} must have a value for each of {expected_count:,} members."
        )
    return tokens


def _parse_members(sets: SetRegistry, command: Command, is_vector: bool) -> BoolArray:
    return np.array(_parse_vector(command, sets.count)) == "1" if is_vector else sets.parse_members(command)


def _iter_assignments(command: Command) -> Iterator[tuple[str, Command]]:
    for group in filter(None, split_tokens(command.tokens, ",")):
        if group[1:2] != [":"]:
            example = "ord: 1-5, unord: 6" if "type" in command.name else "2: 1-5, 1: 6"
            raise command.build_error(f"{command.name.upper()} must be written like this: {example}.")
        yield group[0], command._replace(body=" ".join(group[2:]))


def _parse_weight_token(token: str, command: Command) -> float:
    if (weight := parse_weight(token)) is None:
        raise command.build_error(f"“{token[:60]}” is not a weight. A weight is a number from 0 to 10¹².")
    return weight


def _parse_cost_type(token: str, command: Command) -> int:
    type_name = unquote_token(token).lower()
    return (
        UNORDERED
        if type_name.startswith("unord")
        else ORDERED
        if type_name in ("ord", "ordered")
        else OTHER_COSTS
    )
