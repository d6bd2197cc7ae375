import pytest

from analysis.model.collation import Witness
from analysis.model.hands import resolve_witnesses

DECLARED_SIGLA = ["01", "1", "03", "0150", "1582", "P46", "L1", "E", "M", "S"]


@pytest.mark.parametrize("raw_siglum", ["01*", "01V", "01*V", "01r", "01*vid", "01T", "01f", "01(*)", "01-1"])
def test_first_hand_suffix_resolves_to_main_text(raw_siglum):
    assert resolve_witnesses([raw_siglum], DECLARED_SIGLA)[raw_siglum] == Witness("01")


@pytest.mark.parametrize(
    ("raw_siglum", "siglum", "manuscript", "hand"),
    [
        ("01C2", "01C2", "01", "C2"),
        ("01c2bVVVV", "01c2b", "01", "c2b"),
        ("1582C*", "1582C*", "1582", "C*"),
        ("03c2′", "03c2′", "03", "c2′"),
        ("0150a", "0150a", "0150", "a"),
        ("L1/2", "L1/2", "L1", "/2"),
        ("E (a.c.)", "E (a.c.)", "E", "a.c."),
        ("E a.c.", "E (a.c.)", "E", "a.c."),
        ("Mpc", "Mpc", "M", "p.c."),
    ],
)
def test_other_hand_resolves_to_layer(raw_siglum, siglum, manuscript, hand):
    assert resolve_witnesses([raw_siglum], DECLARED_SIGLA)[raw_siglum] == Witness(
        siglum, manuscript, hand, layer=True
    )


@pytest.mark.parametrize(
    "raw_siglum", ["1180", "L156", "1582S", "01s2", "Eb", "M2", "MAC", "Sim", "424C", "1a"]
)
def test_longer_siglum_resolves_to_separate_witness(raw_siglum):
    assert resolve_witnesses([raw_siglum], DECLARED_SIGLA)[raw_siglum] == Witness(raw_siglum, declared=False)


def test_declared_hand_resolves_to_witness():
    assert resolve_witnesses(["01C2V"], ["01", "01C2"])["01C2V"] == Witness("01C2", "01", "C2")
