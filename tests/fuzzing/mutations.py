"""Seeded mutations of a file's bytes, tokens, lines, and XML, JSON or zip structure."""

import copy
import io
import json
import re
import zipfile

from lxml import etree

from analysis.formats.archive import is_zip
from tests.import_helpers import build_zip

EDGE_CASE_NUMBERS = [
    "0",
    "1",
    "2",
    "-1",
    "01",
    "1.5",
    "1e308",
    "1e999",
    "1e-320",
    "nan",
    "32768",
    "99999",
    "2147483648",
]
EDGE_CASE_NUMBERS += ["9" * 19, "9" * 5000, "٣", "²"]
EDGE_CASE_STRINGS = [
    *"()[]{}<>'\",;:=~/\\|#*?.-_%& \t\n\r\0\v\x1c\x85\xa0\xad\u0301\u2028\ufeff\uffffßİﬁ\U000f0000",
    "",
]
EDGE_CASE_STRINGS += [
    "\\u0000",
    "\\ud800",
    "%00",
    "&#0;",
    "&amp;#1;",
    "_x0000_",
    "_xD800_",
    "om.",
    "zz",
    "cett.",
    "a/b",
]
_TOKEN_PATTERN = re.compile(r"\w+|\s+|.", re.DOTALL)


class Mutator:
    def __init__(self, rng, max_repeats):
        """`max_repeats` limits how often a fragment is repeated or nested to expose superlinear work."""
        self.rng, self.max_repeats = rng, max_repeats
        self.choose_item = rng.choice

    def mutate_file(self, content):
        random_value = self.rng.random()
        if random_value < 0.06 or content.startswith(b"\xd0\xcf"):
            return self._mutate_bytes(content)
        if is_zip(content):
            return self._mutate_zip(content)
        text = self.mutate_text(content.decode(errors="replace"))
        return text.encode(
            "utf-16" if random_value > 0.98 else "cp1252" if random_value > 0.96 else "utf-8", "replace"
        )

    def mutate_text(self, text):
        for _ in range(self.choose_item([1, 1, 2, 3, 6])):
            if len(text) > 20 * self.max_repeats + 20_000:
                break
            structured_mutator = (
                {"<": self._mutate_xml, "{": self._mutate_json}.get(text[:1])
                if self.rng.random() < 0.8
                else None
            )
            try:
                text = (structured_mutator or self._mutate_tokens)(text)
            except etree.LxmlError, ValueError, RecursionError:
                text = self._mutate_tokens(text)
        return text

    def _choose_repeat_count(self, size=1):
        if self.rng.random() < 0.9:
            return self.choose_item([2, 3, 40])
        return min(self.max_repeats, 40 * self.max_repeats // max(size, 1) + 2)

    def _choose_token(self, tokens):
        return self.choose_item(
            self.choose_item([tokens or [""], tokens or [""], EDGE_CASE_NUMBERS, EDGE_CASE_STRINGS])
        )

    def _mutate_tokens(self, text):
        tokens = (
            text.splitlines(keepends=True) if self.rng.random() < 0.2 else _TOKEN_PATTERN.findall(text)
        ) or [""]
        position, other_position = (self.rng.randrange(len(tokens)) for _ in range(2))
        span = slice(position, position + self.choose_item([1, 1, 2, 3, 8]))
        match self.rng.randrange(9):
            case 0:
                del tokens[span]
            case 1:
                tokens[position], tokens[other_position] = tokens[other_position], tokens[position]
            case 2:
                tokens[span] *= self._choose_repeat_count(sum(map(len, tokens[span])))
            case 3:
                # Numbering the copies makes them distinct witnesses, units or sets.
                token = "".join(tokens[span])
                split_offset = self.choose_item(
                    [0, *(word_match.end() for word_match in re.finditer(r"\w+", token))]
                )
                tokens[span] = [
                    f"{token[:split_offset]}{n}{token[split_offset:]}"
                    for n in range(self._choose_repeat_count(len(token)))
                ]
            case 4:
                tokens.insert(
                    position,
                    self.choose_item(EDGE_CASE_STRINGS) * self.choose_item([1, self._choose_repeat_count()]),
                )
            case 5:
                number_indices = [index for index, token in enumerate(tokens) if token.isdecimal()]
                tokens[self.choose_item(number_indices or [position])] = self.choose_item(EDGE_CASE_NUMBERS)
            case 6:
                replacement = self._choose_token(tokens)[:50]
                tokens = [replacement if token == tokens[position] else token for token in tokens]
            case 7 if self.rng.random() < 0.3:
                del tokens[position:]
            case _:
                tokens[position] = self._choose_token(tokens)
        return "".join(tokens)

    def _mutate_xml(self, text):
        root = etree.fromstring(
            text.encode(), etree.XMLParser(collect_ids=False, resolve_entities="internal")
        )
        elements = list(root.iter("*"))
        element, other_element = self.choose_item(elements[1:] or elements), self.choose_item(elements)
        attributes = [pair for node in elements for pair in node.items()] or [("n", "")]
        values = [value for _, value in attributes]
        name = self.choose_item(element.keys() or [self.choose_item(attributes)[0]])
        size = len(etree.tostring(element))
        match self.rng.randrange(10) if element is not root else 9:
            case 0:
                element.getparent().remove(element)
            case 1:
                other_element.insert(self.rng.randint(0, len(other_element)), copy.deepcopy(element))
            case 2:
                numbered_attributes = self.choose_item([(), (name,), element.keys()])
                for copy_index in range(self._choose_repeat_count(size // 4)):
                    element.addnext(clone := copy.deepcopy(element))
                    clone.attrib.update(
                        {key: f"{element.get(key, '')}{copy_index}" for key in numbered_attributes}
                    )
                    clone.text = (
                        f"{clone.text or ''}{copy_index}"
                        if numbered_attributes and not len(clone)
                        else clone.text
                    )
            case 3:
                original = copy.deepcopy(element)
                for _ in range(min(self._choose_repeat_count(size), self.choose_item([100, 240]))):
                    list(element.iter("*"))[-1].append(element := copy.deepcopy(original))
            case 4:
                element.tag = other_element.tag
            case 5:
                element.attrib.pop(name, None)
            case 6:
                element.set(*self.choose_item(attributes))
            case 7:
                element.set(name, self._choose_token(values))
            case 8:
                element.set(name, self._mutate_tokens(element.get(name, "")))
            case _:
                element.text = self.choose_item(
                    [self._choose_token(values), self._mutate_tokens(element.text or "")]
                )
        return etree.tostring(root, encoding="unicode")

    def _mutate_json(self, text):
        containers = [document := [json.loads(text)]]
        slots = []
        for container in containers:
            for key in list(container) if isinstance(container, dict) else range(len(container)):
                slots.append((container, key))
                if isinstance(container[key], dict | list):
                    containers.append(container[key])
        (container, key), (source_container, source_key) = self.choose_item(slots), self.choose_item(slots)
        value = container[key]
        match self.rng.randrange(6):
            case 0 if container is not document:
                del container[key]
            case 1:
                container[key] = copy.deepcopy(source_container[source_key])
            case 2 if isinstance(value, list):
                container[key] = value * self._choose_repeat_count(len(json.dumps(value)))
            case 3 | 4 if isinstance(value, str):
                container[key] = self._mutate_tokens(value)
            case 3 | 4 if isinstance(value, int):
                container[key] = self.choose_item([value + 1, value - 1, 0, -1, 2**31 - 1, 10**30])
            case _:
                container[key] = self.choose_item(
                    [None, True, 0, 1.5, float("nan"), "", "\0", "\ud800", [], {}, [value]]
                )
        return json.dumps(document[0])

    def _mutate_zip(self, content):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            files = {name: archive.read(name) for name in archive.namelist()}
        [name] = self.rng.choices(
            list(files), [min(len(member_content), 1500) + 1 for member_content in files.values()]
        )
        match self.rng.randrange(12):
            case 0:
                del files[name]
            case 1:
                files[self._mutate_tokens(name)[:200].replace("\0", "") or "_"] = self.mutate_file(
                    files[name]
                )
            case 2:
                files[name] = self.choose_item([content, *files.values()])
            case _:
                files[name] = self.mutate_file(files[name])
        return build_zip(files)

    def _mutate_bytes(self, content):
        mutated_bytes = bytearray(content)
        for _ in range(self.choose_item([1, 2, 5])):
            position = self.rng.randint(0, len(mutated_bytes))
            replacement = self.choose_item([b"\0", b"\xff", b"\xff\xff\xff\x7f", self.rng.randbytes(1)])
            mutated_bytes[position : position + len(replacement)] = replacement
        return bytes(
            mutated_bytes[: self.choose_item([None] * 9 + [self.rng.randint(0, len(mutated_bytes))])]
        )
