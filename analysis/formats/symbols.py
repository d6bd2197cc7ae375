"""Parses rows of one-character states, as used by NEXUS and PHYLIP."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from analysis.errors import InputError
from analysis.formats.cells import CellValue, StateSet, build_state_set
from analysis.formats.newick import unquote_token
from analysis.formats.report import Report
from analysis.model.collation import MissingReason

_IUPAC_CODES = "R=AG Y=CT M=AC K=GT S=CG W=AT H=ACT B=CGT V=ACG D=AGT N=ACGT X=ACGT"
# Data type -> (symbols, ambiguity codes).
MOLECULAR_ALPHABETS = {
    "dna": ("ACGT", f"{_IUPAC_CODES} U=T"),
    "nucleotide": ("ACGT", f"{_IUPAC_CODES} U=T"),
    "rna": ("ACGU", _IUPAC_CODES.replace("T", "U") + " T=U"),
    "protein": ("ACDEFGHIKLMNPQRSTVWY*", "B=DN Z=EQ X=ACDEFGHIKLMNPQRSTVWY"),
}
# The 32 states of TNT and RAxML.
SYMBOLS = "0123456789ABCDEFGHIJKLMNOPQRSTUV"
STATE_SET_REGEX = r"\([^(){}]*\)|\{[^(){}]*\}"
_STATE_SET_PATTERN = re.compile(STATE_SET_REGEX)
_TOKEN_PATTERN = re.compile(rf"{STATE_SET_REGEX}|'(?:[^']|'')*+'|[^\s(){{}},]+|[(){{}}]")
_PRIVATE_USE_RANGE = range(0xF0000, 0x110000)


@dataclass
class Alphabet:
    """Encodes a row as a string with one character per cell, using private-use ones for sets and words."""

    # Empty if the file declares none, in which case any letter or digit is a state.
    symbols: str = ""
    missing: str = "?"
    gap: str = "-"
    match: str = ""
    equate: Mapping[str, str] = field(default_factory=dict)
    respect_case: bool = False
    tokens: bool = False
    gap_value: CellValue = MissingReason.LACUNA
    _placeholder_by_token: dict[str, str] = field(default_factory=dict)
    _token_by_placeholder: dict[str, str] = field(default_factory=dict)
    _canonical_symbols: dict[str, str] = field(default_factory=dict)
    _valid_code_points: dict[int, None] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._canonical_symbols = {self._fold_case(symbol): symbol for symbol in self.symbols}
        self.equate = {self._fold_case(code): states for code, states in self.equate.items()}

    def parse_cells(self, text: str) -> str:
        if self.tokens:
            return "".join(map(self._get_placeholder, _TOKEN_PATTERN.findall(text)))
        if "(" in text or "{" in text:
            text = _STATE_SET_PATTERN.sub(lambda token_match: self._get_placeholder(token_match[0]), text)
        return "".join(text.replace(",", "").split())

    def get_source_token(self, cell: str) -> str:
        return self._token_by_placeholder.get(cell, cell)

    def find_invalid_cell(self, cells: str) -> str | None:
        """Return the first cell that is not a valid state, or None."""
        for cell in dict.fromkeys(cells.translate(self._valid_code_points)):
            if cell != self.match and self._parse_state(cell) is None:
                return cell
            self._valid_code_points[ord(cell)] = None
        return None

    def decode_cell(self, cell: str) -> CellValue:
        cell_value = self._parse_state(cell)
        return MissingReason.UNKNOWN if cell_value is None else cell_value

    def resolve_match_symbols(self, states: np.ndarray) -> np.ndarray:
        """Replace match symbols with the first witness's state. `states`: code points, (units, witnesses)."""
        if not self.match:
            return states
        match_mask = states == ord(self.match)
        if match_mask[:, 0].any():
            raise InputError(f"The first taxon has “{self.match}”, but there is no taxon before it to match.")
        return np.where(match_mask, states[:, :1], states)

    def ask_about_gaps(self, rows: Sequence[str], report: Report, default_answer: str = "missing") -> None:
        if gap_count := sum(row.count(self.gap) for row in rows) if self.gap else 0:
            answers = {"missing": "Missing text", "omission": "An omission, which witnesses can share"}
            answer = report.ask_question(
                "gap", f"What does the gap symbol “{self.gap}” mean?", answers, default_answer
            )
            self.gap_value = "" if answer == "omission" else MissingReason.LACUNA
            report.set_question_effect(
                "gap", f"Gaps ({gap_count:,} in all) count as {answers[answer].lower()}."
            )

    def _get_placeholder(self, token: str) -> str:
        if len(token) == 1:
            return token
        if token not in self._placeholder_by_token:
            if len(self._placeholder_by_token) == len(_PRIVATE_USE_RANGE):
                raise InputError(f"The matrix has more than {len(_PRIVATE_USE_RANGE):,} different states.")
            self._placeholder_by_token[token] = chr(_PRIVATE_USE_RANGE[len(self._placeholder_by_token)])
            self._token_by_placeholder[self._placeholder_by_token[token]] = token
        return self._placeholder_by_token[token]

    def _fold_case(self, symbol: str) -> str:
        return symbol if self.respect_case else symbol.upper()

    def _parse_state(self, cell: str, depth: int = 0) -> CellValue | None:
        token = self.get_source_token(cell)
        folded_token = self._fold_case(token)
        if depth > 5:
            return None
        if folded_token == self._fold_case(self.missing):
            return MissingReason.UNKNOWN
        if folded_token == self._fold_case(self.gap):
            return self.gap_value
        if folded_token in self._canonical_symbols:
            return self._canonical_symbols[folded_token]
        if folded_token in self.equate:
            return self._parse_state(self.equate[folded_token], depth + 1)
        if _STATE_SET_PATTERN.fullmatch(token):
            return self._parse_state_set(token, depth + 1)
        if token == "?":
            return MissingReason.UNKNOWN
        if self.tokens and token not in "(){}":
            unquoted_token = unquote_token(token) if token.startswith("'") else token
            return self._canonical_symbols.setdefault(self._fold_case(unquoted_token), unquoted_token)
        return (
            self._canonical_symbols.setdefault(folded_token, token)
            if not self.symbols and token.isalnum()
            else None
        )

    def _parse_state_set(self, token: str, depth: int) -> CellValue | None:
        symbols = self.symbols or "0123456789"

        def expand_range(span: re.Match[str]) -> str:
            first, last = symbols.find(span[1]), symbols.find(span[2])
            return " ".join(symbols[first : last + 1]) if 0 <= first <= last else span[0]

        inner_text = re.sub(r"(\S)\s*~\s*(\S)", expand_range, token[1:-1])
        members = [self._parse_state(member, depth) for member in dict.fromkeys(self.parse_cells(inner_text))]
        if None in members:
            return None
        options = [
            option
            for member in members
            for option in (member.options if isinstance(member, StateSet) else [member])
            if isinstance(option, str)
        ]
        if MissingReason.UNKNOWN in members:
            return MissingReason.UNKNOWN
        return build_state_set("polymorphic" if token[0] == "(" else "ambiguous", options)


def get_molecular_codes(datatype: str) -> tuple[str, dict[str, str]]:
    """Return the symbols and ambiguity codes of `datatype`. A code for "any state" maps to missing."""
    symbols, codes = MOLECULAR_ALPHABETS[datatype]
    pairs = (pair.split("=") for pair in codes.split())
    return symbols, {code: "?" if len(states) > 3 else f"{{{states}}}" for code, states in pairs}


def encode_code_points(rows: Sequence[str]) -> np.ndarray:
    """Convert equal-length strings to a uint32 array of shape (rows, characters)."""
    return np.frombuffer("".join(rows).encode("utf-32-le"), dtype="<u4").reshape(len(rows), -1)


def decode_code_points(array: np.ndarray) -> Iterator[str]:
    """Convert each row of a two-dimensional uint32 array to a string."""
    return (row.tobytes().decode("utf-32-le") for row in np.ascontiguousarray(array))
