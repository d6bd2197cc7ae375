"""Newick syntax: tokenising, parsing and quoting of labels."""

import re
from collections.abc import Mapping

from analysis.core.text import normalize_text
from analysis.errors import InputError

# Includes the underscore, which other programs read as a space unless it is quoted.
_CHARACTERS_TO_QUOTE = frozenset("()[]{}/\\,;:=*'\"`+-<>_")

# Inside a quoted label, an apostrophe is doubled.
_QUOTED_LABEL_PATTERN = r"(?:'[^']*')+"
_UNQUOTED_LABEL_PATTERN = r"[^(),;:\[\]']+"
_TOKEN_PATTERN = re.compile(
    # Whitespace, comments and branch lengths.
    r"(?P<ignored>\s+|\[[^\]]*\]|:\s*[-+\d.eE]*)"
    r"|(?P<delimiter>[(),;])"
    # Typed or pasted text may also have double or typographic quotation marks.
    rf"|(?P<quoted>{_QUOTED_LABEL_PATTERN}|[\"“‘][^\"”’]{{0,500}}+[\"”’])"
    rf"|(?P<unquoted>{_UNQUOTED_LABEL_PATTERN})"
    r"|(?P<unmatched>.)"
)
# A label after ")" belongs to an internal node, so it does not match.
_LEAF_LABEL_PATTERN = re.compile(rf"(?<=[(,])({_QUOTED_LABEL_PATTERN}|{_UNQUOTED_LABEL_PATTERN})")


def quote_label(label: str) -> str:
    """Return `label` as a Newick or NEXUS token, quoted only if necessary."""
    if label and not any(character in _CHARACTERS_TO_QUOTE or character.isspace() for character in label):
        return label
    return quote_token(label)


def quote_token(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def unquote_token(token: str) -> str:
    """The inverse of `quote_token`, for a token that includes its quotation marks."""
    return token[1:-1].replace("''", "'")


def replace_leaf_labels(newick: str, replacements: Mapping[str, str]) -> str:
    """Replace the labels of leaves without parsing the tree, because an export may have thousands of trees.

    Args:
        newick: A tree as this package writes it, with no quoted label on an internal node.
        replacements: New tokens, keyed by the output of `quote_label`. Other labels are kept.
    """
    parts = _LEAF_LABEL_PATTERN.split(newick)
    parts[1::2] = [replacements.get(label, label) for label in parts[1::2]]
    return "".join(parts)


def parse_newick(text: str) -> tuple[list[int], list[str]]:
    """Parse one tree. Comments and branch lengths are ignored, and the final semicolon is optional.

    Returns:
        The parent (-1 for the root) and the label ("" if absent) of each node, in preorder.

    Raises:
        InputError: If `text` has a syntax error or more than one tree.
    """
    labels, parents, node, is_terminated = [""], [-1], 0, False
    for token in _TOKEN_PATTERN.finditer(text):
        token_type, delimiter = token.lastgroup, token["delimiter"]
        error_message = ""
        if token_type == "ignored":
            continue
        if is_terminated:
            error_message = "Something follows the semicolon that ends the stemma. Give one stemma at a time."
        elif token_type == "unmatched":
            error_message = f"This {token[0]} is unmatched."
        elif delimiter == ";":
            is_terminated = True
        elif delimiter in (",", ")") and not node:
            error_message = f"This “{delimiter}” stands outside all brackets."
        elif delimiter == ")":
            node = parents[node]
        elif labels[node] or (delimiter == "(" and node < len(labels) - 1):
            error_message = "" if delimiter == "," else "A comma is missing here."
        if error_message:
            raise InputError(error_message, place=f"the stemma, character {token.start() + 1}")
        if delimiter in ("(", ","):
            parents.append(node if delimiter == "(" else parents[node])
            labels.append("")
            node = len(labels) - 1
        elif not delimiter:
            label = unquote_token(token[0]) if token_type == "quoted" else token[0]
            labels[node] = normalize_text(label)
    if node:
        raise InputError("A bracket of the stemma is never closed.")
    return parents, labels
