"""Resolves group sigla whose members the file lists only in prose or not at all."""

import re

from analysis.core.formatting import format_truncated_list
from analysis.errors import InputError
from analysis.formats.report import Report
from analysis.formats.tei.header import WitnessList
from analysis.model.sigla import parse_sigla

_QUESTION_KEY_PREFIX = "group:"
_GROUP_SIGLUM_PATTERN = re.compile(r"[Α-Ωα-ω]|fam\.?\d+|f13?|codd\.?")


def ask_group_members(declarations: WitnessList, cited_sigla: set[str], report: Report) -> None:
    """Ask for the members of possible group sigla, and update `declarations` in place with the answers."""
    siglum_by_name = {
        name: name for name in sorted(cited_sigla - declarations.groups.keys())
    } | declarations.sigla
    notes = {witness.siglum: witness.note for witness in declarations.witnesses}
    used_sigla = {siglum_by_name[name] for name in cited_sigla & siglum_by_name.keys()}
    members_by_group: dict[str, list[str]] = {}
    for siglum in dict.fromkeys(siglum_by_name.values()):
        key = _QUESTION_KEY_PREFIX + siglum
        if key not in report.answers and not (
            siglum in used_sigla and _GROUP_SIGLUM_PATTERN.fullmatch(siglum)
        ):
            continue
        answer = report.ask_question(
            key, f"If {siglum} stands for several witnesses, which are they?", {}, ""
        )
        names = parse_sigla(answer.replace("#", " "), siglum_by_name)
        if unknown_names := [name for name in names if name not in siglum_by_name]:
            raise InputError(
                f"The file has no witness “{unknown_names[0]}”, which is given as a member of {siglum}."
            )
        if names:
            members_by_group[siglum] = [siglum_by_name[name] for name in names]
            member_list = format_truncated_list(members_by_group[siglum])
            effect = f"Where {siglum} is cited, so are {member_list}, unless the entry names them."
        else:
            description = f" The file says: “{notes[siglum][:200]}”" if notes.get(siglum) else ""
            effect = f"Give their sigla, with spaces or commas between them.{description}"
        report.set_question_effect(key, effect)
    for name, siglum in siglum_by_name.items():
        if siglum in members_by_group:
            declarations.groups[name] = [siglum]
            declarations.sigla.pop(name, None)
    declarations.groups = {
        name: _expand_groups(members, members_by_group, ()) for name, members in declarations.groups.items()
    }
    declarations.witnesses = [
        witness for witness in declarations.witnesses if witness.siglum not in members_by_group
    ]


def _expand_groups(sigla: list[str], groups: dict[str, list[str]], ancestors: tuple[str, ...]) -> list[str]:
    """Recursively replace each group in `sigla` with its members. `ancestors` detects cycles."""
    members: list[str] = []
    for siglum in sigla:
        if siglum in ancestors:
            raise InputError(f"The group {siglum} cannot be a member of itself.")
        members += (
            _expand_groups(groups[siglum], groups, (*ancestors, siglum)) if siglum in groups else [siglum]
        )
    return list(dict.fromkeys(members))
