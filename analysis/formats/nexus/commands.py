"""Splits a NEXUS file into blocks, commands and tokens (Maddison, Swofford and Maddison 1997)."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from analysis.core.text import normalize_text
from analysis.errors import InputError

QUOTED_PATTERN = r"'(?:[^']++|'')*+'"
# An apostrophe inside a word, as in Hawai'i, does not start a quoted string.
_DELIMITER_PATTERN = re.compile(r"""[\[;]|'(?<![^\s=,;/(){}\]]')(?:[^']++|'')*+'|"[^"\n]*\"""")
_BRACKET_PATTERN = re.compile(r"[\[\]]")
_TOKEN_PATTERN = re.compile(rf"""{QUOTED_PATTERN}|"[^"]*"|[=,/:]|[^\s=,/:"]+""")


class Command(NamedTuple):
    name: str
    # The text after the name, without comments.
    body: str
    line: int

    @property
    def tokens(self) -> list[str]:
        """Tokens with their quotes retained, so that a quoted comma is not treated as punctuation."""
        return _TOKEN_PATTERN.findall(self.body)

    @property
    def settings(self) -> dict[str, str]:
        """KEY=value pairs; a bare KEY has the value "yes"."""
        pairs = re.findall(
            rf"""(\w+)(?:\s*=\s*("[^"]*"|{QUOTED_PATTERN}|\w++\s*+\([^()]*+\)|[^\s"]+))?""", self.body
        )
        return {key.lower(): unquote_token(value) if value else "yes" for key, value in pairs}

    def build_error(self, cause: str) -> InputError:
        return InputError(cause, place=f"line {self.line}")


class Block(NamedTuple):
    name: str
    commands: list[Command]
    line: int

    def find_command(self, name: str) -> Command | None:
        return next((command for command in self.commands if command.name == name), None)

    def collect_settings(self, name: str) -> dict[str, str]:
        commands = (command for command in self.commands if command.name == name)
        return {key: value for command in commands for key, value in command.settings.items()}


def unquote_token(token: str) -> str:
    """Remove quotes. Underscores are kept, although NEXUS reads them as spaces, because A_c is a siglum."""
    if len(token) > 1 and token[0] == token[-1] and token[0] in "'\"":
        token = token[1:-1].replace(token[0] * 2, token[0])
    return normalize_text(token)


def split_tokens(tokens: list[str], separator: str) -> list[list[str]]:
    groups: list[list[str]] = [[]]
    for token in tokens:
        if token == separator:
            groups.append([])
        else:
            groups[-1].append(token)
    return groups


def read_blocks(text: str) -> list[Block]:
    blocks: list[Block] = []
    in_block = False
    for command in _iter_commands(re.sub("(?i)#nexus", "", text, count=1)):
        if command.name == "begin":
            blocks.append(Block(command.body.strip().lower(), [], command.line))
            in_block = True
        elif command.name in ("end", "endblock"):
            in_block = False
        elif in_block:
            blocks[-1].commands.append(command)
    return blocks


def _iter_commands(text: str) -> Iterator[Command]:
    fragments: list[str] = []
    start = position = 0
    line = 1
    while delimiter_match := _DELIMITER_PATTERN.search(text, position):
        position = delimiter_match.end()
        if delimiter_match[0] == "[":
            position = _find_comment_end(text, delimiter_match.start())
            # Newlines in a comment become \v, which counts as a line but does not end an interleaved row.
            fragments += (
                text[start : delimiter_match.start()],
                "\v" * text.count("\n", delimiter_match.start(), position),
            )
            start = position
        elif delimiter_match[0] == ";":
            command_text = "".join(fragments) + text[start : delimiter_match.start()]
            if name_match := re.match(r"\s*(\w+)", command_text):
                yield Command(
                    name_match[1].lower(),
                    command_text[name_match.end() :],
                    line + count_line_breaks(name_match[0]),
                )
            line += count_line_breaks(command_text)
            fragments, start = [], position
    trailing_text = "".join(fragments) + text[start:]
    if (name_match := re.match(r"\s*(\w+)", trailing_text)) and name_match[1].lower() not in (
        "end",
        "endblock",
    ):
        raise InputError(
            f"The file ends inside {name_match[1].upper()[:20]}, before its semicolon. "
            "It may have been cut short.",
            place=f"line {line + count_line_breaks(name_match[0])}",
        )


def count_line_breaks(text: str) -> int:
    return text.count("\n") + text.count("\v")


def _find_comment_end(text: str, start: int) -> int:
    depth = 0
    for bracket in _BRACKET_PATTERN.finditer(text, start):
        depth += 1 if bracket[0] == "[" else -1
        if not depth:
            return bracket.end()
    raise InputError(
        "A comment opens with [ and never closes.", place=f"line {count_line_breaks(text[:start]) + 1}"
    )
