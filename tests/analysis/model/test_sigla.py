import pytest

from analysis.model.sigla import parse_sigla

KNOWN_SIGLA = {"A", "B", "E", "E (a.c.)", "Paris, BnF", "Family 1"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("A B", ["A", "B"]),
        (" A;B,\r\nE ", ["A", "B", "E"]),
        ("A E (a.c.) Family 1 E", ["A", "E (a.c.)", "Family 1", "E"]),
        ('Paris, BnF, A, "Paris, BnF"', ["Paris, BnF", "A", "Paris, BnF"]),
        ("A X", ["A", "X"]),
        (" , ", []),
    ],
)
def test_parse_sigla_handles_separators(text, expected):
    assert parse_sigla(text, KNOWN_SIGLA) == expected
