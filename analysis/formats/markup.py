"""Parses XML safely: no DTD and no external entity is ever loaded."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from lxml import etree

from analysis.core.progress import Monitor
from analysis.errors import InputError
from analysis.formats.cells import MAX_WEIGHT

Element = etree._Element

XML_ID = b"{http://www.w3.org/XML/1998/namespace}id"
# Progress fraction that is reported when XML parsing is complete.
PARSE_PROGRESS_FRACTION = 0.2

_CHUNK_BYTES = 1 << 20


class _NullResolver(etree.Resolver):
    """Resolves every URL to "". With `collect_ids=False`, libxml2 requests the DTD despite `load_dtd`."""

    def resolve(self, system_url: str | None, public_id: str | None, context: Any, /) -> Any:
        return self.resolve_string("", context)


def parse_xml(content: bytes, monitor: Monitor) -> Element:
    parser = etree.XMLPullParser(
        events=("end",),
        tag="{*}wit",
        resolve_entities="internal",
        load_dtd=False,
        no_network=True,
        remove_comments=True,
        remove_pis=True,
        # Many real files have duplicate or numeric ids, which would otherwise be fatal errors.
        collect_ids=False,
    )
    parser.resolvers.add(_NullResolver())
    markup = content.lstrip() if content.lstrip().startswith(b"<?xml") else content
    skipped_line_count = content.count(b"\n", 0, len(content) - len(markup))
    at_end = False
    try:
        for start in range(0, len(markup), _CHUNK_BYTES):
            monitor(PARSE_PROGRESS_FRACTION * start / len(markup))
            parser.feed(markup[start : start + _CHUNK_BYTES])
            for _, wit_element in parser.read_events():
                # ITSEE repeats every siglum as an element. Keeping these would dominate memory use.
                if (reading := wit_element.getparent()) is not None and reading.get("wit"):
                    wit_element.clear(keep_tail=True)
        at_end = True
        root = parser.close()
    except etree.XMLSyntaxError as error:
        location = f"line {error.lineno + skipped_line_count}" if error.lineno else ""
        raise InputError(_format_syntax_error(error.msg or "", at_end), place=location) from None
    # If the file has an unloaded DTD, an undeclared entity is only a warning and its text is dropped.
    for log_entry in parser.feed_error_log.filter_types(etree.ErrorTypes.WAR_UNDECLARED_ENTITY):
        raise InputError(
            _format_syntax_error(log_entry.message, False),
            place=f"line {log_entry.line + skipped_line_count}",
        )
    return root


def _format_syntax_error(message: str, at_end: bool) -> str:
    detail = re.sub(r",? line \d+, column \d+$", "", message).strip()
    if "ntity" in detail and "not defined" in detail:
        return f"{detail}. Entities defined in other files are never loaded: write the character itself."
    if "encoding" in detail.lower():
        return "The file is not in the encoding that its first line declares. Save it as UTF-8."
    if at_end:
        return f"The XML stops before its end, so the file may have been cut short ({detail})."
    return f"The XML is not well formed ({detail})."


@lru_cache(maxsize=1024)
def _strip_namespace(tag: str) -> str:
    return tag.rpartition("}")[2]


def get_local_name(element: Element) -> str:
    """Return the tag without its namespace, which many files omit."""
    tag = element.tag
    return _strip_namespace(tag) if isinstance(tag, str) else ""


def iter_descendants(element: Element, *names: str) -> Iterator[Element]:
    return element.iter(*(f"{{*}}{name}" for name in names))


def get_element_id(element: Element) -> str:
    return element.get(XML_ID) or element.get(b"id") or ""


def format_element_location(element: Element) -> str:
    return f"line {element.sourceline}"


def extract_plain_text(element: Element | None) -> str:
    return "" if element is None else " ".join("".join(element.itertext()).split())


def parse_number(text: str | None, element: Element, value_name: str) -> float:
    try:
        value = float((text or "").replace(",", "."))
    except ValueError:
        value = -1
    if not 0 <= value <= MAX_WEIGHT:
        raise InputError(
            f"{value_name} must be a number from 0 to 10¹², not “{text or ''}”.",
            place=format_element_location(element),
        )
    return value
