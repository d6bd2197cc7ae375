"""Parses NEXUS lists of characters or taxa, such as "1-5 8 first_half"."""

import re
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from analysis.core.arrays import BoolArray, IndexArray
from analysis.formats.nexus.commands import QUOTED_PATTERN, Command, unquote_token

_RANGE_PATTERN = re.compile(
    r"(\d{1,9}|\.)(?:\s*+-\s*+(\d{1,9}|\.)(?:\s*+\\\s*+([1-9]\d{0,8}))?)?(?![^\s,])"
    rf"|({QUOTED_PATTERN}|[^\s,]+)"
)


def _normalize_name(name: str) -> str:
    return name.lower().replace("_", " ")


class SetRegistry:
    def __init__(
        self, member_type: str, names: Sequence[str], set_factories: Mapping[str, Callable[[], BoolArray]]
    ) -> None:
        """Index `names` of `member_type` ("taxon" or "character"). `set_factories` build predefined sets."""
        self.count = len(names)
        self._member_type, self._set_factories = member_type, set_factories
        self._index_by_name = (
            {name: index for index, name in enumerate(names)} if member_type == "taxon" else {}
        )
        self._members_by_name: dict[str, list[int] | IndexArray | slice] = {}
        for index, name in enumerate(names):
            self._members_by_name.setdefault(_normalize_name(name), []).append(index)  # type: ignore[union-attr]
        self._members_by_name["all"] = slice(None)

    def define_set(self, name: str, members: BoolArray) -> None:
        self._members_by_name[_normalize_name(name)] = np.flatnonzero(members)

    def parse_members(self, command: Command) -> BoolArray:
        members = np.zeros(self.count, dtype=bool)
        for first, last, step, name in dict.fromkeys(_RANGE_PATTERN.findall(command.body)):
            # A taxon named "33" takes precedence over taxon number 33.
            if not last and (label := unquote_token(name or first)) in self._index_by_name:
                members[self._index_by_name[label]] = True
            elif name:
                members[self._resolve_name(name, command)] = True
            else:
                start, stop = (self.count if end == "." else int(end) for end in (first, last or first))
                if not 1 <= start <= stop <= self.count:
                    raise command.build_error(
                        f"{command.name.upper()} names {self._member_type} {first}{last and '-'}{last}, "
                        f"but the matrix has 1-{self.count}."
                    )
                members[start - 1 : stop : int(step or 1)] = True
        return members

    def _resolve_name(self, name: str, command: Command) -> list[int] | IndexArray | slice:
        key = _normalize_name(unquote_token(name))
        if key in self._set_factories and key not in self._members_by_name:
            return np.flatnonzero(self._set_factories[key]())
        if key not in self._members_by_name:
            raise command.build_error(
                f"{command.name.upper()} names “{name[:60]}”, which is not a {self._member_type} or set."
            )
        return self._members_by_name[key]
