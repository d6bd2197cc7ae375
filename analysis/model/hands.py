"""Parses a siglum's suffix into a manuscript and a hand."""

import re
from collections.abc import Container, Iterable
from functools import lru_cache

from analysis.model.collation import Witness

BEFORE_CORRECTION = "a.c."
AFTER_CORRECTION = "p.c."

_LAYER_NAMES = {
    BEFORE_CORRECTION: "ac antecorr antecorrectionem beforecorrection",
    AFTER_CORRECTION: "pc postcorr postcorrectionem aftercorrection",
    "corr.": "corr",
    "s.l.": "sl supralineam superlineam supralinear interlinear",
    "mg.": "mg inmg marg inmarg margin marginal inmargine im",
    "v.l.": "vl varialectio",
}
_LAYER_BY_SPELLING = {
    spelling: name for name, spellings in _LAYER_NAMES.items() for spelling in spellings.split()
}

# A Gregory-Aland number. Supplementary leaves are a witness of their own, so their S is part of it.
_NUMBERED_SIGLUM_PATTERN = re.compile(r"((?:[P𝔓Llℓ]?\d+)(?:[Ss](?:upp?)?\d?(?!\.?l))?)(.*)")
# First hand, probable, regularised, faulty, running text, first of repeated lections.
_MAIN_TEXT_PATTERN = r"\*|V|vid|r|f\d?|txt|T\d?|L1|[-/]1"
# Correctors, alternatives, commentary, margin, later lections.
_OTHER_HAND_PATTERN = r"corr\d?|mg|[Cc]\d{0,2}[a-e]?\*?[′']*|[AaKZ]\d?|L\d|[-/]\d"
_SUFFIX_PATTERN = re.compile(rf"({_MAIN_TEXT_PATTERN})(?!\d)|({_OTHER_HAND_PATTERN})|[()]")
_BRACKETED_PATTERN = re.compile(r"(.+?)\s*\(([^()]+)\)")
_MAX_SUFFIX_LENGTH = 20


@lru_cache(maxsize=256)
def normalize_layer_name(text: str) -> str | None:
    """Return a layer's standard abbreviation, such as "a.c." for "ante corr.", or None if it is unknown."""
    return _LAYER_BY_SPELLING.get(re.sub(r"[\s._()-]", "", text).lower())


def create_layer(manuscript: str, hand: str) -> Witness:
    return Witness(f"{manuscript} ({hand})", manuscript, hand, layer=True)


def resolve_witnesses(cited_sigla: Iterable[str], declared_sigla: Iterable[str] = ()) -> dict[str, Witness]:
    """Map each cited or declared siglum to its witness. "01*" and "01V" both map to the witness "01".

    A suffix names a hand only if its manuscript also occurs. A declared hand is not a layer.
    """
    declared_set = dict.fromkeys(declared_sigla)
    sigla = declared_set | dict.fromkeys(cited_sigla)
    manuscripts = {
        *sigla,
        *(_strip_main_text_suffix(siglum) for siglum in sigla if siglum not in declared_set),
    }
    witnesses = {}
    for siglum in sigla:
        manuscript, hand = _split_siglum(siglum, manuscripts)
        if siglum in declared_set:
            witness = Witness(siglum, manuscript, hand) if hand else Witness(siglum)
        elif not hand:
            witness = Witness(manuscript, declared=not declared_set or manuscript in declared_set)
        elif hand in _LAYER_NAMES and not siglum.isalnum():
            witness = create_layer(manuscript, hand)
        else:
            name = siglum if hand in _LAYER_NAMES or " " in siglum else manuscript + hand
            witness = Witness(name, manuscript, hand, layer=name not in declared_set)
        witnesses[siglum] = witness
    return witnesses


def _strip_main_text_suffix(siglum: str) -> str:
    """Remove a suffix that only qualifies the main text."""
    manuscript, hand = _parse_numbered_siglum(siglum) or (siglum.rstrip("*") or siglum, "")
    return siglum if hand else manuscript


def _parse_numbered_siglum(siglum: str) -> tuple[str, str] | None:
    if not (match := _NUMBERED_SIGLUM_PATTERN.fullmatch(siglum)):
        return None
    manuscript, suffix = match.groups()
    parts = list(_SUFFIX_PATTERN.finditer(suffix))
    if "".join(part[0] for part in parts) != suffix:
        return None
    # After a plain number, "1a" is as likely to be a sibling of "1b" as an alternative reading.
    if suffix.startswith("a") and not manuscript.startswith(("0", "P")):
        return None
    return manuscript, "".join(part[2] or "" for part in parts)


def _split_siglum(siglum: str, manuscripts: Container[str]) -> tuple[str, str]:
    """Return (manuscript, hand). The hand of a main text is empty."""
    if (parsed_siglum := _parse_numbered_siglum(siglum)) and parsed_siglum[0] in manuscripts:
        return parsed_siglum
    for split_index in range(len(siglum) - 1, max(len(siglum) - _MAX_SUFFIX_LENGTH, 0), -1):
        manuscript, suffix = siglum[:split_index], siglum[split_index:]
        # Appended capitals, as in "MAC", form a separate siglum; so does "Sim" beside "S".
        is_part_of_siglum = suffix.isalpha() and (not suffix.islower() or suffix == "im")
        if manuscript in manuscripts and not is_part_of_siglum and (hand := normalize_layer_name(suffix)):
            return manuscript, hand
    if (match := _BRACKETED_PATTERN.fullmatch(siglum)) and match[1] in manuscripts and "." in match[2]:
        return match[1], match[2]
    return _strip_main_text_suffix(siglum), ""
