"""Parsing and validation of the groups that trees must contain or must not contain."""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations, product
from typing import NamedTuple

from analysis.errors import InputError
from analysis.formats.newick import unquote_token
from analysis.trees.parsimony.bit_packing import MAX_FORBIDDEN_GROUPS
from analysis.trees.parsimony.options import ParsimonyOptions

# Witness indices.
type Group = frozenset[int]

# Not Newick's tokens: here spaces also separate sigla, and an unquoted siglum may contain ' : [ or ].
_TOKEN_PATTERN_TEMPLATE = r"""(?:"((?:[^"]|"")*)"|('(?:[^']|'')*')|“([^“”]*)”|([{0}])|([^\s{0}][^{0}]*))"""
_LIST_DELIMITERS, _TREE_DELIMITERS = ",;\n", ",;\n()"
_BRANCH_LENGTH_PATTERN = re.compile(r":\s*[-+.\deE]+\s*$")


class Constraints(NamedTuple):
    forced_groups: tuple[Group, ...] = ()
    forbidden_groups: tuple[Group, ...] = ()


def parse_constraints(options: ParsimonyOptions, sigla: Sequence[str]) -> Constraints:
    """Parse the `force`, `forbid` and `subtree` options into groups of indices into `sigla`.

    Raises:
        InputError: An option is malformed, or two groups contradict each other.
    """
    all_witnesses = frozenset(range(len(sigla)))
    forced_groups, forbidden_groups = (
        _parse_group_list(options, field, sigla) for field in ("force", "forbid")
    )
    forced_groups += [
        group for group in _parse_subtree_groups(options, sigla) if 1 < len(group) < len(sigla) - 1
    ]
    forced_groups, forbidden_groups = (
        list(dict.fromkeys(forced_groups)),
        list(dict.fromkeys(forbidden_groups)),
    )
    if len(forbidden_groups) > MAX_FORBIDDEN_GROUPS:
        raise InputError(
            f"At most {MAX_FORBIDDEN_GROUPS} groups can be forbidden, got {len(forbidden_groups)}.",
            place=_get_field_title("forbid"),
        )
    for first_group, second_group in combinations(forced_groups, 2):
        if not (
            first_group.isdisjoint(second_group)
            or first_group <= second_group
            or second_group <= first_group
            or first_group | second_group == all_witnesses
        ):
            raise InputError(
                f"No tree can have both the group {format_group(first_group, sigla)} and the group "
                f"{format_group(second_group, sigla)}: they share "
                f"{format_group(first_group & second_group, sigla)}, but neither lies within the other."
            )
    for forced_group, forbidden_group in product(forced_groups, forbidden_groups):
        if forced_group == forbidden_group:
            raise InputError(f"The group {format_group(forced_group, sigla)} is both forced and forbidden.")
        if forced_group == all_witnesses - forbidden_group:
            raise InputError(
                f"The group {format_group(forced_group, sigla)} is forced and "
                f"{format_group(forbidden_group, sigla)} is forbidden, but "
                "in an unrooted tree one branch divides the first from the second."
            )
    return Constraints(tuple(forced_groups), tuple(forbidden_groups))


def format_group(group: Group, sigla: Sequence[str]) -> str:
    return "(" + ", ".join(sigla[witness] for witness in sorted(group)) + ")"


def _get_field_title(field: str) -> str:
    return ParsimonyOptions.model_fields[field].title or field


def _parse_group_list(options: ParsimonyOptions, field: str, sigla: Sequence[str]) -> list[Group]:
    members: list[set[int]] = [set()]
    for token in _iter_tokens(getattr(options, field), _LIST_DELIMITERS, sigla, _get_field_title(field)):
        if isinstance(token, int):
            members[-1].add(token)
        elif token != ",":
            members.append(set())
    groups = [frozenset(group) for group in members if group]
    for group in groups:
        if not 1 < len(group) < len(sigla) - 1:
            raise InputError(
                f"Every tree has the group {format_group(group, sigla)}. A group needs at least two "
                "witnesses, and two outside it. Put commas between its witnesses, and a semicolon between "
                "groups.",
                place=_get_field_title(field),
            )
    return groups


def _parse_subtree_groups(options: ParsimonyOptions, sigla: Sequence[str]) -> list[Group]:
    location = _get_field_title("subtree")
    group_stack: list[set[int]] = []
    groups: dict[Group, None] = {}
    seen_witnesses: set[int] = set()
    for token in _iter_tokens(options.subtree, _TREE_DELIMITERS, sigla, location):
        if token == "(":
            group_stack.append(set())
        elif token == ")":
            if not group_stack:
                raise InputError("A closing bracket has no matching opening bracket.", place=location)
            groups[frozenset(members := group_stack.pop())] = None
            if group_stack:
                group_stack[-1] |= members
            else:
                seen_witnesses.clear()
        elif isinstance(token, int):
            if not group_stack or token in seen_witnesses:
                reason = "occurs twice" if group_stack else "stands outside the brackets"
                raise InputError(f"“{sigla[token]}” {reason}. Write it as ((A, B), C).", place=location)
            group_stack[-1].add(token)
            seen_witnesses.add(token)
    if group_stack:
        raise InputError("A bracket is opened and not closed.", place=location)
    return list(groups)


def _iter_tokens(text: str, delimiters: str, sigla: Sequence[str], location: str) -> Iterator[int | str]:
    """Yield the witness indices and the delimiter characters in `text`."""
    previous_delimiter = ""
    for match in re.finditer(_TOKEN_PATTERN_TEMPLATE.format(delimiters), text):
        double_quoted, single_quoted, curly_quoted, delimiter, unquoted = match.groups()
        if delimiter:
            yield delimiter
        elif unquoted is None:
            name = (
                curly_quoted or (double_quoted or "").replace('""', '"') or unquote_token(single_quoted or "")
            )
            yield _resolve_siglum(name, sigla, location)
        # In Newick, text after a closing bracket is a node label or a branch length.
        elif previous_delimiter != ")" or unquoted.strip() in sigla:
            yield from _resolve_unquoted_sigla(unquoted.strip(), sigla, location)
        previous_delimiter = delimiter


def _resolve_unquoted_sigla(text: str, sigla: Sequence[str], location: str) -> list[int]:
    for name in (text, _BRANCH_LENGTH_PATTERN.sub("", text)):
        if name in sigla:
            return [sigla.index(name)]
    return [
        _resolve_siglum(word if word in sigla else word.strip("()"), sigla, location) for word in name.split()
    ]


def _resolve_siglum(name: str, sigla: Sequence[str], location: str) -> int:
    if name in sigla:
        return sigla.index(name)
    matches = [index for index, siglum in enumerate(sigla) if siglum.casefold() == name.casefold()]
    if len(matches) != 1:
        raise InputError(f"There is no witness “{name}” among those selected.", place=location)
    return matches[0]
