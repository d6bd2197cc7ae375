"""Terminology for each kind of collation: textual criticism or historical linguistics."""

import re
from typing import NamedTuple


class Vocabulary(NamedTuple):
    witness: str
    witnesses: str
    unit: str
    units: str
    reading: str
    readings: str
    siglum: str
    sigla: str
    apparatus: str
    extant: str

    def translate_text(self, text: str) -> str:
        """Replace the terms of textual criticism in `text` with this vocabulary's terms."""

        def translate_match(match: re.Match[str]) -> str:
            term = self._asdict().get(match[0].lower(), match[0])
            return term[0].upper() + term[1:] if match[0][0].isupper() else term

        if self.unit != "unit":
            text = text.replace("variation unit", "unit")
        return re.sub(r"\w+", translate_match, text)


# fmt: off
VOCABULARIES = {
    "text": Vocabulary(
        "witness", "witnesses", "unit", "units", "reading", "readings",
        "siglum", "sigla", "apparatus", "extant",
    ),
    "languages": Vocabulary(
        "language", "languages", "character", "characters", "state", "states",
        "name", "names", "characters", "attested",
    ),
}
# fmt: on
