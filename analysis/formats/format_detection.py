"""Detects a file's format from its first bytes."""

import codecs
import re

from analysis.errors import InputError
from analysis.formats.archive import is_zip

_OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"
_EXPORT_HINT = "Export the collation as TEI XML, or put it in a spreadsheet."
_UNSUPPORTED_SIGNATURES = (
    (rb"%PDF", f"This is a PDF, which holds pages and not data. {_EXPORT_HINT}"),
    (rb"\{\\rtf", f"This is a word-processor document. {_EXPORT_HINT}"),
    (
        rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|RIFF....WEBP|....ftyp",
        f"This is an image. {_EXPORT_HINT}",
    ),
    (
        rb"\x1f\x8b|BZh\d1AY|\xfd7zXZ|7z\xbc\xaf|Rar!",
        "Only zip archives are supported. Unpack this archive first.",
    ),
    (rb"SQLite format", f"This is a database. {_EXPORT_HINT}"),
)
_TREE_FILE_MESSAGE = (
    "This is a tree or stemma, not a collation. Stemmarium needs the readings of the witnesses."
)
_COMMENTS_PATTERN = r"(?:\s|\[[^\]]*\])*+"
# Newick or DOT.
_TREE_FILE_PATTERN = (
    rf"{_COMMENTS_PATTERN}\((?:\s*\(|[^\n]*\)[^,\n]*;\s*(?:\(|\Z))"
    r"|(?:strict\s+)?(?:di)?graph\b[^{\n,]*\s*\{"
)
_TEXT_FORMAT_PATTERNS = (
    ("tei", r"<[?!A-Za-z_]"),
    ("nexus", rf"(?i){_COMMENTS_PATTERN}(?:#nexus|begin\s+\w+\s*;)"),
    ("collatex", r'\{\s*(?:["}]|\Z)|\[\s*[\[{]'),
    ("tnt", r"(?i)(?:[^;]{0,200}+;\s*+){0,20}?xread\s"),
    ("phylip", r"\d+[ \t]+\d+(?: +[A-Za-z])* *[\r\n]"),
)


class NotACollationError(InputError):
    """The file is not a collation. Inside an archive, such a file is skipped with a notice."""


def is_binary_container(content: bytes) -> bool:
    return is_zip(content) or content.startswith(_OLE_SIGNATURE)


def decode_file_prefix(content: bytes) -> str:
    """Return the start of `content` as ASCII, whether it is in UTF-8, UTF-16 or an 8-bit encoding."""
    head = content[:16384].removeprefix(codecs.BOM_UTF8).lstrip(b"\xff\xfe")
    return head.replace(b"\0", b"").decode("ascii", "replace").lstrip()


def detect_reader_module(content: bytes) -> str:
    """Return the name of the module in this package whose `read` function handles `content`."""
    if is_binary_container(content):
        return "table"
    for signature, message in _UNSUPPORTED_SIGNATURES:
        if re.match(signature, content[:20], re.DOTALL):
            raise NotACollationError(message)
    prefix = decode_file_prefix(content)
    if not prefix and len(content) <= 16384:
        raise NotACollationError("The file is empty.")
    for module, pattern in _TEXT_FORMAT_PATTERNS:
        if re.match(pattern, prefix):
            return module
    if re.match(_TREE_FILE_PATTERN, prefix):
        raise NotACollationError(_TREE_FILE_MESSAGE)
    return "table"
