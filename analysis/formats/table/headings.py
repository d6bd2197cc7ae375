"""Maps table headings to column roles."""

import re
from collections.abc import Sequence

_HEADINGS_BY_ROLE = {
    "witness": "witness wit siglum sigla sigil ms mss manuscript codex taxon taxa otu species handschrift "
    "témoin testimone witnessid",
    "language": "language doculect dialect variety lect languageid languagename",
    "id": "id key no nr number num index row rank position unitid #",
    "unit": "unit variationunit variantunit vu name unitname label character char locus location place "
    "passage address reference ref line verse"
    " vers verso zeile lieu luogo site segment word stelle variant variantlocation app parameter parameterid",
    "meaning": "feature meaning concept gloss",
    "section": "section chapter book",
    "lemma": "lemma lem",
    "weight": "weight wt gewicht poids peso",
    "type": "type chartype unittype category class",
    "note": "note comment remark description translation bemerkung anmerkung remarque nota semanticfield",
    "set": "set cognateset cognatesetid cogid cognateclass cognacy cognate cognateid cognatecode",
    "code": "state code codeid readingid readinglabel",
    "reading": "reading rdg value text form",
}
_ROLE_BY_HEADING = {
    heading: role for role, headings in _HEADINGS_BY_ROLE.items() for heading in headings.split()
}
WITNESS_ROLES = ("witness", "language")
UNIT_ROLES = ("meaning", "unit", "id")


def get_heading_role(heading: str) -> str | None:
    key = re.sub(r"[\s_.\-]", "", heading.lower())
    return _ROLE_BY_HEADING.get(key) or (
        _ROLE_BY_HEADING.get(key.removesuffix("s")) or _ROLE_BY_HEADING.get(key[:-2])
        if key[3:].endswith("s")
        else None
    )


def find_column_by_role(header: Sequence[str], *roles: str) -> int | None:
    """Return the index of the first column with one of `roles`, which are in priority order, or None."""
    column_roles = [get_heading_role(heading) for heading in header]
    return next((column_roles.index(role) for role in roles if role in column_roles), None)


def unquote_siglum(siglum: str) -> str:
    """Remove the quoting, as in "01" or ="01", that prevents a spreadsheet from converting 01 to 1."""
    match = re.fullmatch(r'=?["“](.+)["”]|\'(.+)\'|\'(\d+)', siglum)
    return (match[1] or match[2] or match[3]).strip() if match else siglum
